-- Append the view counted_patterns, which has the results of count.sql for consecutive partitions. Those are in the order
-- of their strings, so the table is sorted without an ORDER BY.
INSERT INTO patterns BY NAME
SELECT window_size, remote, twist, classes, shape || '_' || suffix AS pattern, occurrences FROM counted_patterns;
