-- Every stored chain. A chain that is not indexed is stored only as the bond partner of another, and has no hits.
SELECT chain_id, entry, chain, resolution, residue_count, ring, status = 'indexed' AS indexed
FROM stored_chains
ORDER BY chain_id;
