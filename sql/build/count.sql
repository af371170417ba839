-- Count. This is GROUP BY pattern over bond_patterns at every setting, with an integer in place of each string.
--
-- The bit fields of pattern_key, which sorts by pattern string and then by setting:
--   50 to 53  the rank of the window, in the order of its strings: 0, 10, 1, 2, ... 9
--   18 to 49  the rank of the shape among the window's distinct shapes
--    6 to 17  the rank of the suffix, such as 4LAEP, among all 2,500 suffixes
--    0 to  5  the index of (remote, twist) among the window's settings
-- suffix_key has bits 6 to 17 and shape_key has the others. hbindex/indexing/partitions.py computes both.
--
-- It reads one partition of one window:
--   bond_groups      the bonds with one template and one suffix; see bond_groups.sql
--   template_shapes  each template's shape_key at each remote and twist
SELECT shape_key + suffix_key AS pattern_key, sum(bond_count)::INTEGER AS occurrences, min(first_bond) AS first_bond
FROM bond_groups JOIN template_shapes USING (template_id)  -- join reordering is disabled: the larger side must be first
GROUP BY pattern_key
HAVING occurrences >= $min_occurrences
ORDER BY pattern_key;
