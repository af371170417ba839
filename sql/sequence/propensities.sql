-- An amino acid's propensity for a state is its share of that state over its share of all residues.
-- turn_1 to turn_4 are the fractions of its occurrences that are at each position of a β-turn.
WITH states AS (FROM residue_states),  -- computed once for both counts
turn_counts AS (
    SELECT letters[turn_position] AS letter, count(*) AS turn_count,
        count(*) FILTER (turn_position = 1) AS count_1, count(*) FILTER (turn_position = 2) AS count_2,
        count(*) FILTER (turn_position = 3) AS count_3, count(*) FILTER (turn_position = 4) AS count_4
    FROM tetrapeptides(states), range(1, 5) turn_positions(turn_position)
    WHERE is_turn
    GROUP BY ALL
),
state_counts AS (
    SELECT letter, count(*) AS total, count(*) FILTER (state = 'H') AS helix_count, count(*) FILTER (state = 'E') AS strand_count
    FROM states
    WHERE letter <> 'X'
    GROUP BY letter
)
SELECT letter AS residue, total AS occurrences,
    round(helix_count / total / nullif(sum(helix_count) OVER () / sum(total) OVER (), 0), 3) AS helix,
    round(strand_count / total / nullif(sum(strand_count) OVER () / sum(total) OVER (), 0), 3) AS strand,
    round(coalesce(turn_count, 0) / total / (sum(turn_count) OVER () / sum(total) OVER ()), 3) AS turn,
    round(coalesce(count_1, 0) / total, 4) AS turn_1, round(coalesce(count_2, 0) / total, 4) AS turn_2,
    round(coalesce(count_3, 0) / total, 4) AS turn_3, round(coalesce(count_4, 0) / total, 4) AS turn_4
FROM state_counts LEFT JOIN turn_counts USING (letter)
ORDER BY letter;
