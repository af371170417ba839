-- A pattern's frequency by year of release; undated chains have no year
-- $pattern: a pattern string
-- $remote =: with twist, which of its settings; by default the least detailed
-- $twist =: see remote
WITH chain_counts AS (
    SELECT chain_id, count(*) AS match_count
    FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
    GROUP BY chain_id
)
SELECT year(released) AS year, coalesce(sum(match_count), 0)::BIGINT AS occurrences, sum(bond_count)::BIGINT AS bonds,
    round(100 * coalesce(sum(match_count), 0) / nullif(sum(bond_count), 0), 3) AS percent
FROM chains LEFT JOIN chain_counts USING (chain_id)
GROUP BY year
ORDER BY year;
