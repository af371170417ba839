-- How the patterns of one setting changed. A pattern that a snapshot does not list has its `absent_count`: 0, or NULL if
-- that snapshot lists only the clustered patterns.
WITH joined_counts AS (
    SELECT pattern, coalesce(o.occurrences, $old_absent_count)::BIGINT AS old_bonds,
        coalesce(n.occurrences, $new_absent_count)::BIGINT AS new_bonds
    FROM diff_old_counts o FULL JOIN diff_new_counts n USING (pattern)
),
counts AS MATERIALIZED (
    SELECT *, 100 * (new_bonds / greatest($new_bond_count, 1) - old_bonds / greatest($old_bond_count, 1)) AS percent_difference
    FROM joined_counts
),
centre_shifts AS (
    SELECT pattern, o.occurrences AS old_bonds, n.occurrences AS new_bonds,
        rotation_distance(o.centre_x, o.centre_y, o.centre_z, n.centre_x, n.centre_y, n.centre_z) AS radians
    FROM diff_old_clusters o JOIN diff_new_clusters n USING (pattern)
),
changes(row_order, change, item, old_bonds, new_bonds, difference) AS (
    SELECT 1, 'pattern appeared', * FROM counts WHERE old_bonds = 0
    UNION ALL SELECT 2, 'pattern gone', * FROM counts WHERE new_bonds = 0
    UNION ALL SELECT 3, 'pattern newly clustered', * FROM counts WHERE old_bonds IS NULL AND new_bonds >= $min_occurrences
    UNION ALL SELECT 4, 'pattern no longer clustered', * FROM counts WHERE new_bonds IS NULL AND old_bonds >= $min_occurrences
    UNION ALL (SELECT 5, 'frequency changed', * FROM counts WHERE percent_difference <> 0
        ORDER BY abs(percent_difference) DESC, pattern LIMIT $limit)
    UNION ALL (SELECT 6, 'centre moved', * FROM centre_shifts WHERE radians > 0.01 ORDER BY radians DESC, pattern LIMIT $limit)
)
SELECT change, item, old_bonds, new_bonds, round(difference, 4) AS difference
FROM changes
ORDER BY row_order, abs(changes.difference) DESC, coalesce(old_bonds, new_bonds) DESC, item;
