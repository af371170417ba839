-- A slim snapshot's replacements for two macros of schema/macros.sql, which explains the content hash in them.

-- There is no table `patterns`, so the occurrences of a string are counted from the bonds.
CREATE OR REPLACE MACRO pattern_counts(string) AS TABLE
WITH contexts AS (
    SELECT window_size, remote, twist, unnest(generate_series(first_context, last_context)) AS context_id
    FROM pattern_templates(string) JOIN settings USING (window_size)
    WHERE translate(template, marks, letters) = pattern_shape(whole_pattern(string))
),
by_context AS (
    SELECT context_id, count(*) AS bonds FROM stored_bonds WHERE class_code IN (FROM pattern_codes(string)) GROUP BY context_id
),
counts AS (SELECT window_size, remote, twist, sum(bonds) AS bonds FROM contexts JOIN by_context USING (context_id) GROUP BY ALL)
SELECT window_size, remote, twist, pattern_classes(whole_pattern(string)) AS classes, whole_pattern(string) AS pattern,
    bonds::INTEGER AS occurrences
FROM counts
WHERE EXISTS (FROM only_in('{content_hash}'))
ORDER BY remote, twist;

-- Filtering on the stored columns shape and suffix avoids concatenating the pattern of every row.
CREATE OR REPLACE MACRO pattern_clusters(string) AS TABLE
SELECT * EXCLUDE (shape, suffix)
FROM split_clusters
WHERE shape = pattern_shape(whole_pattern(string)) AND suffix = whole_pattern(string)[-5:]
    AND EXISTS (FROM only_in('{content_hash}'))
ORDER BY remote, twist;
