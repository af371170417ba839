-- Divide one window's bonds into bond groups: the bonds with one template and one suffix, such as 4LAEP. Every bond is
-- in four groups, one for each number of residue classes.
--   bonds     a row per bond. `sort_order` is its index in an order that makes every group contiguous
--   suffixes  the four suffix keys of each class code
-- A group is the `bond_count` bonds from the sort order `start`. Its lowest bond index is `first_bond`.
WITH at_four_classes AS (
    SELECT template_id, class_code, min(sort_order) AS start, count(*) AS bond_count, min(bond_index) AS first_bond
    FROM bonds
    GROUP BY template_id, class_code
)
SELECT template_id, suffix_key::INTEGER AS suffix_key, min(start) AS start, sum(bond_count)::INTEGER AS bond_count,
    min(first_bond) AS first_bond
FROM at_four_classes JOIN suffixes USING (class_code)  -- join reordering is disabled: the larger side must be first
GROUP BY template_id, suffixes.suffix_key;
