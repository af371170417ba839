-- The residues of the table training_chains, which is the result of chains.sql.
SELECT * FROM stored_residues JOIN training_chains USING (chain_id) ORDER BY chain_id, position;
