-- The patterns whose centre is nearest to a rotation
-- $x: the rotation vector, in radians
-- $y: see x
-- $z: see x
-- $window = 5: the window size
-- $remote =: how far R shows; by default the window
-- $twist =: -1, 0 or the window; by default the window
-- $classes = 1: the number of residue classes
-- $limit = 20: how many rows
SELECT pattern, occurrences, clusters, m,
    round(rotation_distance(centre_x, centre_y, centre_z, $x::DOUBLE, $y::DOUBLE, $z::DOUBLE), 3) AS distance
FROM clusters
WHERE window_size = $window::TINYINT AND remote = coalesce($remote::TINYINT, $window::TINYINT)
    AND twist = coalesce($twist::TINYINT, $window::TINYINT) AND classes = $classes::TINYINT
ORDER BY distance, occurrences DESC, pattern
LIMIT $limit::BIGINT;
