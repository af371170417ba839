-- For each bond of your input, the least window at which the snapshot has never seen its pattern; the strangest first
-- $remote = 10: how far R shows, at most
-- $twist = 10: -1 for none, 0 for the central bond's, or more for every bond's; as far as the input has them
-- $classes = 1: the number of residue classes
WITH requested_patterns AS MATERIALIZED (
    FROM input_patterns
    WHERE remote = least($remote::TINYINT, window_size) AND twist <= if($twist::TINYINT > 0, window_size, $twist::TINYINT)
        AND classes = $classes::TINYINT
    QUALIFY twist = max(twist) OVER (PARTITION BY bond_id, window_size)
),
by_bond AS (
    SELECT bond_id, min(window_size) FILTER (occurrences = 0) AS first_unseen,
        arg_min(pattern, window_size) FILTER (occurrences = 0) AS pattern,
        coalesce(arg_max(occurrences, window_size) FILTER (occurrences > 0), 0) AS last_seen
    FROM with_occurrences(requested_patterns)
    GROUP BY bond_id
),
compared_bonds AS (
    SELECT *, length IS NOT NULL OR EXISTS (FROM stored_bonds WHERE length IS NULL) AS is_comparable
    FROM input_bonds LEFT JOIN by_bond USING (bond_id)
    WHERE last_seen IS NOT NULL OR NOT is_comparable  -- against single chains, a bond between chains has no pattern
)
SELECT bond_id, entry, model, chain, acceptor_chain, donor, acceptor, if(is_comparable, first_unseen, NULL) AS window_size,
    if(is_comparable, last_seen, NULL) AS last_seen,
    if(is_comparable, NULL, 'this snapshot has no bonds between chains') AS note,
    if(is_comparable, pattern, NULL) AS pattern
FROM compared_bonds
ORDER BY window_size NULLS LAST, last_seen NULLS LAST, bond_id;
