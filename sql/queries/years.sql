-- The indexed chains and bonds by year of release
SELECT year(released) AS year, count(*) AS chains, sum(bond_count)::BIGINT AS bonds, round(median(resolution), 2) AS resolution
FROM chains
GROUP BY year
ORDER BY year;
