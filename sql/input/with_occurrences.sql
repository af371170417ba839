-- The rows of a table that has a setting and a pattern, each with that pattern's occurrences, or 0.
CREATE OR REPLACE TEMP MACRO with_occurrences(requested_patterns) AS TABLE
SELECT r.*, coalesce(p.occurrences, 0) AS occurrences
FROM query_table(requested_patterns) r LEFT JOIN patterns p USING (window_size, remote, twist, classes, pattern);
