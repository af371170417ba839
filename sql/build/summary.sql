-- The counts in a snapshot's provenance.
SELECT
    count(*) AS chain_count,
    sum(bond_count)::BIGINT AS bond_count,
    (SELECT count(*) FROM patterns) AS pattern_count,
    (SELECT count(*) FROM clusters) AS clustered_count
FROM stored_chains
WHERE status = 'indexed';
