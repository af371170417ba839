-- Give each frequent pattern the clustering of its bond set. The view clusterings has the results of cluster.sql.
CREATE TEMP VIEW clustered_patterns AS
SELECT pattern_key, set_key, window_size, remote, twist, classes, shape || '_' || suffix AS pattern, shape,
    frequent_patterns.occurrences
FROM frequent_patterns JOIN pattern_bond_sets USING (pattern_key);

INSERT INTO clusters BY NAME
SELECT clustered_patterns.* EXCLUDE (pattern_key, set_key), clustering.* EXCLUDE (modes)
FROM clustered_patterns JOIN clusterings USING (set_key)
ORDER BY pattern_key;

-- A mode has its own `occurrences`, which replaces the pattern's.
INSERT INTO modes BY NAME
SELECT * EXCLUDE (pattern_key, set_key)
FROM (SELECT * EXCLUDE (shape, occurrences) FROM clustered_patterns)
JOIN (SELECT set_key, unnest(clustering.modes, recursive := true) FROM clusterings) USING (set_key)
ORDER BY pattern_key, mode;
