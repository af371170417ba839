-- One round of finding the patterns that have the same bonds. No hash is involved: if two patterns share a bond, and
-- one's setting is at least as detailed in every respect, its bonds are a subset of the other's. If their counts are
-- equal too, so are the sets.
INSERT INTO pattern_bond_sets
WITH most_detailed AS (
    -- The second argument orders settings by window_size, then remote, twist and classes.
    SELECT first_bond, occurrences,
        arg_max(pattern_key, ((window_size * 16::INTEGER + remote) * 16 + twist) * 4 + classes) AS set_key
    FROM unassigned_patterns
    GROUP BY first_bond, occurrences
)
SELECT coarse.pattern_key, set_key, coarse.occurrences
FROM most_detailed
JOIN unassigned_patterns fine ON fine.pattern_key = set_key
JOIN unassigned_patterns coarse
    ON coarse.first_bond = most_detailed.first_bond AND coarse.occurrences = most_detailed.occurrences
WHERE fine.remote >= coarse.remote AND fine.twist >= coarse.twist AND fine.classes >= coarse.classes;

CREATE OR REPLACE TEMP TABLE unassigned_patterns AS
FROM unassigned_patterns ANTI JOIN pattern_bond_sets USING (pattern_key);
