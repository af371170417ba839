-- How many patterns are clustered at each setting, and what share of the bonds they cover
SELECT window_size, remote, twist, classes, count(*) AS clustered_patterns, count(*) FILTER (clusters > 1) AS ambiguous,
    round(100 * sum(occurrences) / (SELECT bond_count FROM snapshot), 1) AS percent_covered
FROM clusters
GROUP BY window_size, remote, twist, classes
ORDER BY window_size, remote, twist, classes;
