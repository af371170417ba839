-- The variant of input/with_occurrences.sql where `patterns` is missing or partial. It counts the strings from the bonds.
CREATE OR REPLACE TEMP MACRO with_occurrences(requested_patterns) AS TABLE
WITH requests AS (SELECT *, pattern_shape(pattern) AS shape, pattern[-4:] AS residue_classes FROM query_table(requested_patterns)),
template_shapes AS (
    SELECT window_size, remote, twist, translate(template, marks, letters) AS shape, first_context, last_context
    FROM templates JOIN (FROM settings SEMI JOIN requests USING (window_size, remote, twist)) USING (window_size)
),
contexts AS (
    SELECT * EXCLUDE (first_context, last_context), unnest(generate_series(first_context, last_context)) AS context_id
    FROM template_shapes SEMI JOIN requests USING (window_size, remote, twist, shape)
),
bond_groups AS (
    SELECT context_id, classes, residue_classes, count(*) AS bonds
    FROM stored_bonds JOIN (
        SELECT class_code, classes, coarser_letters(class_letters(class_code), classes) AS residue_classes
        FROM range(625) codes(class_code), (SELECT DISTINCT classes FROM requests)
    ) USING (class_code)
    GROUP BY ALL
),
counts AS (
    SELECT window_size, remote, twist, classes, shape, residue_classes, sum(bonds)::INTEGER AS occurrences
    FROM contexts JOIN bond_groups USING (context_id)
    GROUP BY ALL
)
SELECT * EXCLUDE (shape, residue_classes, occurrences), coalesce(occurrences, 0) AS occurrences
FROM requests LEFT JOIN counts USING (window_size, remote, twist, classes, shape, residue_classes);
