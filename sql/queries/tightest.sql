-- The patterns that fix the rotation best
-- $window = 5: the window size
-- $remote =: how far R shows; by default the window
-- $twist =: -1, 0 or the window; by default the window
-- $classes = 1: the number of residue classes
-- $limit = 20: how many rows
-- $min_occurrences = 100: the fewest bonds
SELECT pattern, occurrences, m, centre_x, centre_y, centre_z
FROM clusters
WHERE window_size = $window::TINYINT AND remote = coalesce($remote::TINYINT, $window::TINYINT)
    AND twist = coalesce($twist::TINYINT, $window::TINYINT) AND classes = $classes::TINYINT
    AND clusters = 1 AND occurrences >= $min_occurrences::INTEGER
ORDER BY m, pattern
LIMIT $limit::BIGINT;
