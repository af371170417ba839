-- The table packed_bonds: bonds as small integers, which compress well. The rotation is in steps of 0.01 rad, and each
-- _step column is a value minus its usual value. chain_views.sql decodes them.
SELECT bond_id, chain_id, acceptor_chain, acceptor_chain_id - chain_id AS chain_step, donor_position,
    acceptor_position - donor_position AS position_step, length - position_step - (position_step > 0)::INTEGER AS length_step,
    regexp_extract(donor, '^-?[0-9]+')::INTEGER - donor_position AS donor_step,
    regexp_replace(donor, '^-?[0-9]+', '') AS donor_code,
    regexp_extract(acceptor, '^-?[0-9]+')::INTEGER - acceptor_position AS acceptor_step,
    regexp_replace(acceptor, '^-?[0-9]+', '') AS acceptor_code,
    twisted, dssp, round(COLUMNS('^rotation_') * 100)::SMALLINT, context_id, class_code
FROM stored_bonds
