-- The chains that only one snapshot indexes, and those whose coordinates or bonds differ. A comparison with NULL, for
-- what a snapshot does not store, is no difference.
SELECT
    CASE WHEN o.entry IS NULL THEN 'chain added' WHEN n.entry IS NULL THEN 'chain removed' ELSE 'chain revised' END AS change,
    concat(entry, '_', chain, if(model = 1, '', ' model ' || model)) AS item,
    o.bond_count::BIGINT AS old_bonds, n.bond_count::BIGINT AS new_bonds, NULL::DOUBLE AS difference
FROM diff_old_chains o FULL JOIN diff_new_chains n USING (entry, model, chain)
WHERE o.entry IS NULL OR n.entry IS NULL
    OR o.fingerprint <> n.fingerprint
    OR o.bond_count <> n.bond_count
    OR o.bonds_to_other_chains <> n.bonds_to_other_chains
    OR o.bond_checksum <> n.bond_checksum
    OR o.torsion_checksum <> n.torsion_checksum
ORDER BY change, item;
