-- The variant of queries/occurrences.sql for format 1. That file declares the parameters.
WITH selected_bonds AS (
    SELECT b.*, c.resolution
    FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT) b JOIN chains c USING (chain_id)
    ORDER BY resolution, chain_id, donor_position
    LIMIT $limit::BIGINT
)
SELECT b.entry, b.chain, d.number || d.insertion_code AS donor, a.number || a.insertion_code AS acceptor,
    d.name AS donor_name, a.name AS acceptor_name, b.dssp, b.resolution, b.rotation_x, b.rotation_y, b.rotation_z
FROM selected_bonds b
JOIN stored_residues d ON d.chain_id = b.chain_id AND d.position = b.donor_position
JOIN stored_residues a ON a.chain_id = b.chain_id AND a.position = b.acceptor_position
ORDER BY b.resolution, b.chain_id, b.donor_position;
