-- The input's patterns that are in `clusters`, joined by setting and string. match_macros.sql describes the input.
-- A large input has most pairs of its shapes and suffixes, so the other pairs are dropped only if `is_small_input`.
CREATE OR REPLACE TEMP MACRO clustered_patterns(min_window, max_window, is_small_input) AS TABLE
SELECT shape_id + suffix_id AS pattern_id, shape_order + query_suffixes.classes AS setting_order, window_size,
    occurrences, clusters, centre_x, centre_y, centre_z, m
FROM (
    FROM clusters JOIN query_shapes USING (window_size, remote, twist, shape)
    WHERE clusters.window_size BETWEEN min_window AND max_window
    OFFSET 0  -- a planner fence: the shapes discard most rows, so they are joined before the suffixes
)
JOIN query_suffixes ON suffix = right(pattern, 5)
WHERE NOT is_small_input OR shape_id + suffix_id IN (SELECT pattern_id FROM query_patterns() WHERE is_small_input);

-- Rows of clustered_patterns with centre_x, centre_y and centre_z, which in a full snapshot they already have.
CREATE OR REPLACE TEMP MACRO with_centres(source) AS TABLE
FROM query_table(source);
