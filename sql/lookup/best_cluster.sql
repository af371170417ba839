-- A bound on the accuracy of any score function: the distance from each bond's observed rotation, in `query_truth`, to
-- the nearest centre of its clustered patterns. It reads the true rotation, so it is no prediction.
-- It uses the macros of match_macros.sql and clustered_patterns.sql.
WITH clustered AS MATERIALIZED (
    FROM clustered_patterns($min_window, $max_window, $is_small_input)
),
centres_by_group AS MATERIALIZED (
    SELECT DISTINCT bond_group_id, centre_x, centre_y, centre_z
    FROM query_patterns() JOIN with_centres(clustered) USING (pattern_id)
),
centres_by_bond AS (
    SELECT DISTINCT bond_id, centre_x, centre_y, centre_z
    FROM query_bonds JOIN centres_by_group USING (bond_group_id)
)
SELECT row, min(rotation_distance(observed_x, observed_y, observed_z, centre_x, centre_y, centre_z)) AS error
FROM query_truth JOIN centres_by_bond USING (bond_id)
GROUP BY row;
