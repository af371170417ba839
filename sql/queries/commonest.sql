-- The commonest clustered patterns at one setting
-- $window = 5: the window size
-- $remote =: how far R shows; by default the window
-- $twist =: -1, 0 or the window; by default the window
-- $classes = 1: the number of residue classes
-- $limit = 20: how many rows
SELECT pattern, occurrences, round(100 * occurrences / (SELECT bond_count FROM snapshot), 3) AS percent, clusters, m
FROM clusters
WHERE window_size = $window::TINYINT AND remote = coalesce($remote::TINYINT, $window::TINYINT)
    AND twist = coalesce($twist::TINYINT, $window::TINYINT) AND classes = $classes::TINYINT
ORDER BY occurrences DESC, pattern
LIMIT $limit::BIGINT;
