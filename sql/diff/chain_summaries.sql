-- The summary of each chain that chains.sql compares. diff_checksums is the result of checksums.sql, or has only NULLs.
-- A snapshot of single chains stores no bonds between chains, so their count is NULL and is not compared.
SELECT chain_id, entry, model, chain, fingerprint, bond_count,
    if($single_chains, NULL, bonds_to_other_chains) AS bonds_to_other_chains, bond_checksum, torsion_checksum
FROM stored_chains LEFT JOIN diff_checksums USING (chain_id)
WHERE status = 'indexed';
