-- A packed snapshot's bonds and residues, decoded from the tables of bonds.sql and residues.sql.

CREATE VIEW stored_bonds AS
SELECT bond_id, chain_id, chain_id + chain_step AS acceptor_chain_id, acceptor_chain,
    (donor_position + donor_step) || donor_code AS donor,
    (donor_position + position_step + acceptor_step) || acceptor_code AS acceptor,
    donor_position, donor_position + position_step AS acceptor_position,
    length_step + position_step + (position_step > 0)::INTEGER AS length, twisted, dssp,
    NULL::DOUBLE AS energy, NULL::DOUBLE AS ho_distance, NULL::DOUBLE AS nho_angle, NULL::DOUBLE AS coh_angle,
    rotation_x / 100 AS rotation_x, rotation_y / 100 AS rotation_y, rotation_z / 100 AS rotation_z, context_id, class_code
FROM packed_bonds;

CREATE VIEW stored_residues AS
SELECT chain_id, position, position + number_step AS number, insertion_code, names[2:] AS name, names[1] AS letter, dssp,
    phi::DOUBLE * 2 AS phi, psi::DOUBLE * 2 AS psi, NULL::DOUBLE AS omega,
    NULL::DOUBLE AS chi1, NULL::DOUBLE AS chi2, NULL::DOUBLE AS chi3, NULL::DOUBLE AS chi4,
    ca_x / 10 AS ca_x, ca_y / 10 AS ca_y, ca_z / 10 AS ca_z,
    NULL::DOUBLE AS unit_x, NULL::DOUBLE AS unit_y, NULL::DOUBLE AS unit_z
FROM packed_residues;

-- With the status `kept`, a build that has one of these files as an input parses it again, and so gets unrounded values.
CREATE VIEW files AS
SELECT DISTINCT stated_entry AS file, file_hash, 'kept' AS status, NULL::VARCHAR AS note FROM stored_chains ORDER BY ALL;
