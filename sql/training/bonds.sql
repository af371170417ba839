-- The bonds of the table training_chains, which is the result of chains.sql. Training treats a cyclic chain as open, so
-- the bonds of its closing peptide unit are omitted.
SELECT chain_id, acceptor_chain_id, donor_position, acceptor_position, twisted, COLUMNS('^rotation_'), chosen
FROM stored_bonds b JOIN training_chains USING (chain_id)
WHERE donor_position > 1 AND EXISTS (
    FROM stored_residues r JOIN training_chains USING (chain_id)
    WHERE r.chain_id = b.acceptor_chain_id AND r.position = b.acceptor_position + 1
)
ORDER BY chain_id, donor_position;
