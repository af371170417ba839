-- The bonds that indexed chains donate.
SELECT chain_id, acceptor_chain_id, donor_position, acceptor_position, twisted, COLUMNS('^rotation_')::FLOAT
FROM stored_bonds
WHERE bond_id IS NOT NULL;
