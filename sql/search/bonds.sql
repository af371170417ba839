-- The intra-chain bonds of the chains whose chain_id is from $first to $last.
SELECT chain_id, donor_position, acceptor_position, COLUMNS('^rotation_')::FLOAT
FROM stored_bonds
WHERE chain_id BETWEEN $first AND $last AND acceptor_chain_id = chain_id;
