-- How often each pair of residues is the middle two of a β-turn.
SELECT letters[2:3] AS pair, count(*) AS occurrences, count(*) FILTER (is_turn) AS turns, round(100 * turns / occurrences, 1) AS percent
FROM tetrapeptides(residue_states)
WHERE NOT contains(pair, 'X')
GROUP BY pair
ORDER BY turns / occurrences DESC, pair;
