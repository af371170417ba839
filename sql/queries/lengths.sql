-- How many bonds have each signed length, and their commonest rotation
SELECT split_part(shape, '_', 2) AS length, occurrences, clusters, centre_x, centre_y, centre_z, m
FROM clusters
WHERE window_size = 0 AND twist = -1 AND classes = 1
ORDER BY TRY_CAST(length AS INTEGER);
