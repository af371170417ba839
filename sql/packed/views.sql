-- A slim snapshot's clusters, decoded from the tables of clusters.sql, centres.sql and modes.sql.

-- A suffix starts with its number of classes, and 48 is the code of the digit 0.
CREATE VIEW split_clusters AS
SELECT window_size, remote, twist, ascii(suffix)::TINYINT - 48::TINYINT AS classes, shape || '_' || suffix AS pattern,
    occurrences, clusters, centre_x, centre_y, centre_z, m / 1e5 AS m, shape, suffix
FROM packed_clusters JOIN packed_centres USING (centre_id);

CREATE VIEW clusters AS SELECT * EXCLUDE (suffix) FROM split_clusters;

CREATE VIEW modes AS
SELECT window_size, remote, twist, classes, pattern, 1 AS mode, occurrences, centre_x, centre_y, centre_z, m
FROM clusters
WHERE clusters = 1
UNION ALL
FROM packed_modes;
