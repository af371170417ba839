-- A deterministic pseudo-random sample of a pattern's rotations.
SELECT rotation_x, rotation_y, rotation_z
FROM pattern_bonds($pattern)
ORDER BY hash(chain_id, donor_position)
LIMIT $limit;
