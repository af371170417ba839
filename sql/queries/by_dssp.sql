-- The commonest shapes among bonds of given DSSP classes
-- $dssp = EEEE: the classes of the four residues; _ stands for any
-- $window = 5: the window size
-- $remote =: how far R shows; by default the window
-- $twist =: -1, 0 or the window; by default the window
-- $limit = 20: how many rows
SELECT pattern, count(*) FILTER (dssp LIKE upper($dssp)) AS bonds, count(*) AS occurrences,
    round(100 * bonds / occurrences, 1) AS percent_of_pattern
FROM bond_patterns($window, coalesce($remote, $window), coalesce($twist, $window), 1) JOIN stored_bonds USING (bond_id)
GROUP BY pattern
HAVING bonds > 0
ORDER BY bonds DESC, pattern
LIMIT $limit::BIGINT;
