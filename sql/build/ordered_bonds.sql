-- The selected chains' bonds in stored order, each with the id of its acceptor's chain.
CREATE TEMP TABLE ordered_bonds AS
SELECT b.*, coalesce(acceptors.chain_id, b.chain_id) AS acceptor_chain_id
FROM new_bonds b
JOIN stored_chains donors ON donors.chain_id = b.chain_id
-- No match for a chain that is in no complex: all of its bonds lie within it.
LEFT JOIN stored_chains acceptors ON acceptors.complex = donors.complex AND acceptors.chain = b.acceptor_chain
    AND acceptors.model = donors.model AND acceptors.file_hash = donors.file_hash
    AND acceptors.stated_entry = donors.stated_entry
ORDER BY b.chain_id, donor_position;
