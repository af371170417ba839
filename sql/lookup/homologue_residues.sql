-- Every stored residue. The table is already sorted by chain and position.
SELECT chain_id, position, letter FROM stored_residues;
