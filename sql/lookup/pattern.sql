-- One pattern at each setting where it occurs, with its clustering if it has one.
SELECT p.*, c.clusters, c.centre_x, c.centre_y, c.centre_z, c.m
FROM pattern_counts($pattern) p LEFT JOIN pattern_clusters($pattern) c USING (remote, twist)
ORDER BY remote, twist;
