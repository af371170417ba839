-- The DSSP classes of a pattern's bonds
-- $pattern: a pattern string
-- $remote =: with twist, which of its settings; by default the least detailed
-- $twist =: see remote
SELECT dssp, count(*) AS bonds, round(100 * count(*) / sum(count(*)) OVER (), 1) AS percent
FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
GROUP BY dssp
ORDER BY bonds DESC, dssp;
