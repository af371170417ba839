-- The tables of a full snapshot. views.sql has the views over them, and comments.sql describes both.
-- Changing a table here changes the snapshot format.

CREATE TABLE snapshot (
    name VARCHAR, kind VARCHAR, format_version INTEGER, product_version VARCHAR, created TIMESTAMP, as_of DATE,
    parameters VARCHAR, inputs VARCHAR[], left_out VARCHAR, chain_count BIGINT, bond_count BIGINT,
    pattern_count BIGINT, clustered_count BIGINT, content_hash VARCHAR, source_hash VARCHAR,
    single_chains BOOLEAN, has_bonds BOOLEAN, limits VARCHAR,
    input_as_of DATE[]  -- optional: where a snapshot lacks it, every input has `as_of`
);

CREATE TABLE files (file VARCHAR, file_hash VARCHAR, status VARCHAR, note VARCHAR);

CREATE TABLE stored_chains (
    chain_id INTEGER, entry VARCHAR, model INTEGER, chain VARCHAR, released DATE, method VARCHAR, resolution DOUBLE,
    r_factor DOUBLE, residue_count INTEGER, bond_count INTEGER, bonds_to_other_chains INTEGER, sequence VARCHAR,
    sequence_hash UBIGINT, file_hash VARCHAR, status VARCHAR, stated_entry VARCHAR, named_by_file BOOLEAN,
    fingerprint VARCHAR, chains_in_file INTEGER, ring BOOLEAN, complex VARCHAR
);

CREATE TABLE stored_residues (
    chain_id INTEGER, position INTEGER, number INTEGER, insertion_code VARCHAR, name VARCHAR, letter VARCHAR,
    dssp VARCHAR, phi DOUBLE, psi DOUBLE, omega DOUBLE, chi1 DOUBLE, chi2 DOUBLE, chi3 DOUBLE, chi4 DOUBLE,
    ca_x DOUBLE, ca_y DOUBLE, ca_z DOUBLE, unit_x DOUBLE, unit_y DOUBLE, unit_z DOUBLE
);

CREATE TABLE stored_bonds (
    bond_id INTEGER, chain_id INTEGER, acceptor_chain_id INTEGER, acceptor_chain VARCHAR, donor VARCHAR, acceptor VARCHAR,
    donor_position INTEGER, acceptor_position INTEGER, length INTEGER, twisted BOOLEAN, dssp VARCHAR,
    energy DOUBLE, ho_distance DOUBLE, nho_angle DOUBLE, coh_angle DOUBLE,
    rotation_x DOUBLE, rotation_y DOUBLE, rotation_z DOUBLE, context_id INTEGER, class_code USMALLINT
);

CREATE TABLE stored_contacts (chain_id INTEGER, first_position INTEGER, second_position INTEGER);

-- A bond's shape at a setting is translate(template, marks, letters): see bond_patterns in macros.sql.
CREATE TABLE templates (window_size TINYINT, first_context INTEGER, last_context INTEGER, template VARCHAR);

CREATE TABLE settings (window_size TINYINT, remote TINYINT, twist TINYINT, marks VARCHAR, letters VARCHAR);

-- The index. These three are sorted by pattern, then remote and twist.
CREATE TABLE patterns (
    window_size TINYINT, remote TINYINT, twist TINYINT, classes TINYINT, pattern VARCHAR, occurrences INTEGER,
    shape VARCHAR GENERATED ALWAYS AS (left(pattern, -6))
);

CREATE TABLE clusters (
    window_size TINYINT, remote TINYINT, twist TINYINT, classes TINYINT, pattern VARCHAR, occurrences INTEGER,
    clusters UTINYINT, centre_x DOUBLE, centre_y DOUBLE, centre_z DOUBLE, m DOUBLE, shape VARCHAR
);

CREATE TABLE modes (
    window_size TINYINT, remote TINYINT, twist TINYINT, classes TINYINT, pattern VARCHAR, mode INTEGER,
    occurrences INTEGER, centre_x DOUBLE, centre_y DOUBLE, centre_z DOUBLE, m DOUBLE
);

CREATE TABLE length_sequences (
    symbols VARCHAR, bonds INTEGER, clustered BOOLEAN, mean_x DOUBLE, mean_y DOUBLE, mean_z DOUBLE
);

CREATE TABLE box_counts (box INTEGER, bonds INTEGER);
