-- The residues of the chains whose chain_id is from $first to $last, with characters as ASCII codes.
-- The table is stored in order of chain_id and position, so no ORDER BY is needed.
SELECT chain_id, position, number, ascii(insertion_code)::UTINYINT AS insertion_code, ascii(letter)::UTINYINT AS letter,
    ascii(dssp)::UTINYINT AS dssp, COLUMNS('^(ca_.|phi|psi)$')::FLOAT
FROM stored_residues
WHERE chain_id BETWEEN $first AND $last;
