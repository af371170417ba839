-- Prepare to find the patterns with equal bond sets. The view frequent_patterns has the patterns to cluster, and
-- equal_bond_sets.sql moves them from unassigned_patterns to pattern_bond_sets.
CREATE TEMP TABLE unassigned_patterns AS SELECT * EXCLUDE (shape, suffix) FROM frequent_patterns;

-- set_key is the pattern_key of the pattern that represents all those with the same bonds.
CREATE TEMP TABLE pattern_bond_sets (pattern_key BIGINT, set_key BIGINT, occurrences INTEGER);
