-- Each chain's sequence and states as two strings, with - for a gap (shortened to 9), in a fixed shuffled order.
WITH residues_with_gaps AS (
    SELECT *, repeat('-', least(9, position - lag(position, 1, 0) OVER (PARTITION BY chain_id ORDER BY position) - 1)) AS gap
    FROM residue_states
)
SELECT entry, chain, string_agg(gap || letter, '' ORDER BY position) AS sequence, string_agg(gap || state, '' ORDER BY position) AS states
FROM residues_with_gaps
GROUP BY chain_id, entry, chain
ORDER BY md5(sequence);
