-- Cluster. This is the grouping of count.sql, restricted to the one pattern that represents each distinct bond set.
--   bond_sets   the pattern_key of each such pattern as set_key, and its shape_key
--   find_modes  a UDF that clusters the rotations of a list of bond groups; see hbindex/indexing/clustering.py
-- Join reordering is disabled, so the joins run as written. The semi-join discards most shapes before the large join.
WITH representative_shapes AS (FROM template_shapes SEMI JOIN bond_sets USING (shape_key))
SELECT set_key, find_modes(list({'start': start, 'bond_count': bond_count})) AS clustering
FROM bond_groups
JOIN representative_shapes USING (template_id)
JOIN bond_sets ON representative_shapes.shape_key + suffix_key = set_key
GROUP BY set_key;
