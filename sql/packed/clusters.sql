-- The table packed_clusters, with `m` in steps of 0.00001 rad. `centres` is the result of centres.sql. The rows are sorted
-- by pattern, so that the key columns compress to almost nothing. views.sql decodes them.
SELECT window_size, remote, twist, shape, pattern[-5:] AS suffix, occurrences, clusters, centre_id, round(m * 1e5)::INTEGER AS m
FROM clusters JOIN centres USING (centre_x, centre_y, centre_z)
ORDER BY pattern, remote, twist
