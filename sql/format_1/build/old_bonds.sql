-- build/old_bonds.sql for format 1, which lacks the columns acceptor_chain, donor and acceptor.
SELECT b.* EXCLUDE (context_id, class_code), c.chain AS acceptor_chain,
    d.number || d.insertion_code AS donor, a.number || a.insertion_code AS acceptor
FROM stored_bonds b
JOIN stored_chains c ON c.chain_id = b.chain_id
JOIN stored_residues d ON d.chain_id = b.chain_id AND d.position = b.donor_position
JOIN stored_residues a ON a.chain_id = b.chain_id AND a.position = b.acceptor_position
