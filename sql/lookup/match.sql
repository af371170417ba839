-- Predict: for each bond, the clustered pattern with the best score. This is match_definition.sql with integer ids in
-- place of the strings, and ranked once for each group of bonds that have the same patterns.
-- It uses the macros of match_macros.sql and clustered_patterns.sql.
WITH clustered AS MATERIALIZED (
    FROM clustered_patterns($min_window, $max_window, $is_small_input)
),
scored AS (
    SELECT *, CASE WHEN $is_windowed THEN windowed_score(clusters, m, window_size) ELSE original_score(clusters, m) END AS score
    FROM clustered
),
ranked AS (
    SELECT pattern_id, encode_rank(score, setting_order) AS rank
    FROM scored
    OFFSET 0  -- a planner fence: the rank is computed once for each pattern, not for each row of the join below
),
best_by_group AS MATERIALIZED (
    SELECT bond_group_id, max(rank) AS rank, arg_max(pattern_id, rank) AS pattern_id
    FROM query_patterns() JOIN ranked USING (pattern_id)
    GROUP BY bond_group_id
),
best_by_bond AS MATERIALIZED (
    SELECT bond_id, arg_max(bond_group_id, rank) AS bond_group_id, arg_max(pattern_id, rank) AS pattern_id, max(rank) AS rank
    FROM query_bonds JOIN best_by_group USING (bond_group_id)
    GROUP BY bond_id
)
SELECT bond_id, centre_x AS predicted_x, centre_y AS predicted_y, centre_z AS predicted_z,
    shape || '_' || suffix AS pattern, query_shapes.window_size, remote, twist, classes,
    occurrences, m AS spread, round(decode_score(rank), 6) AS score, rank
FROM best_by_bond
JOIN query_bond_groups USING (bond_group_id)
JOIN query_suffixes USING (suffix_id)
LEFT JOIN with_centres(clustered) USING (pattern_id)
JOIN query_shapes ON shape_id = pattern_id - suffix_id;
