-- The variant of training/bonds.sql for format 1, which has no bonds between chains and no cyclic chains.
SELECT chain_id, chain_id AS acceptor_chain_id, donor_position, acceptor_position, twisted, COLUMNS('^rotation_'), chosen
FROM stored_bonds JOIN training_chains USING (chain_id)
ORDER BY chain_id, donor_position;
