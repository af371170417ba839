-- Replaces lookup/clustered_patterns.sql for a slim or packed snapshot. That stores the suffix in its own column and
-- the centres in their own table, so no string is concatenated and only the rows that match are decoded.
CREATE OR REPLACE TEMP MACRO clustered_patterns(min_window, max_window, is_small_input) AS TABLE
SELECT shape_id + suffix_id AS pattern_id, shape_order + classes AS setting_order, window_size,
    occurrences, clusters, centre_id, m / 1e5 AS m
FROM (
    FROM (SELECT * EXCLUDE (window_size) FROM packed_clusters WHERE window_size BETWEEN min_window AND max_window)
    JOIN query_shapes USING (remote, twist, shape)
    OFFSET 0  -- a planner fence: the shapes discard most rows, so they are joined before the suffixes
)
JOIN query_suffixes USING (suffix)
WHERE NOT is_small_input OR shape_id + suffix_id IN (SELECT pattern_id FROM query_patterns() WHERE is_small_input);

CREATE OR REPLACE TEMP MACRO with_centres(source) AS TABLE
FROM query_table(source) JOIN packed_centres USING (centre_id);
