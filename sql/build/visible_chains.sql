-- For each stored chain, whether it is indexed, and whether it is visible in the pattern of an indexed bond: that is,
-- indexed or in one complex with an indexed chain.
SELECT status = 'indexed' AS is_indexed, bond_count, ring AS is_ring,
    is_indexed OR (
        complex IS NOT NULL AND bool_or(is_indexed) OVER (PARTITION BY stated_entry, file_hash, model, complex)
    ) AS is_visible
FROM stored_chains
ORDER BY chain_id;
