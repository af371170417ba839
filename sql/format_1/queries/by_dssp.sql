-- The variant of queries/by_dssp.sql for format 1. That file declares the parameters.
WITH dssp_counts AS (
    SELECT skeleton, sum(bonds)::BIGINT AS bonds, shown_marks(
        remote_marks, twist_marks, coalesce($remote::TINYINT, $window::TINYINT), coalesce($twist::TINYINT, $window::TINYINT)
    ) AS marks
    FROM (SELECT context_id, count(*) AS bonds FROM stored_bonds WHERE dssp LIKE upper($dssp) GROUP BY context_id)
    JOIN contexts USING (context_id)
    WHERE window_size = $window::TINYINT
    GROUP BY ALL
)
SELECT shape || '_1XXXX' AS pattern, bonds, occurrences, round(100 * bonds / occurrences, 1) AS percent_of_pattern
FROM dssp_counts JOIN shape_counts USING (skeleton, marks)
WHERE window_size = $window::TINYINT AND remote = coalesce($remote::TINYINT, $window::TINYINT)
    AND twist = coalesce($twist::TINYINT, $window::TINYINT)
ORDER BY bonds DESC, pattern
LIMIT $limit::BIGINT;
