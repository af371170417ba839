-- The patterns with the most clusters, then the widest
-- $window = 5: the window size
-- $remote =: how far R shows; by default the window
-- $twist =: -1, 0 or the window; by default the window
-- $classes = 1: the number of residue classes
-- $limit = 20: how many rows
SELECT pattern, occurrences, clusters, m
FROM clusters
WHERE window_size = $window::TINYINT AND remote = coalesce($remote::TINYINT, $window::TINYINT)
    AND twist = coalesce($twist::TINYINT, $window::TINYINT) AND classes = $classes::TINYINT
ORDER BY clusters DESC, m DESC, occurrences DESC, pattern
LIMIT $limit::BIGINT;
