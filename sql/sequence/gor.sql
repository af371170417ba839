-- How often each amino acid is at each of the 17 offsets (`step`) from a residue of each type and state.
WITH states AS MATERIALIZED (SELECT chain_id, position, letter, state FROM residue_states)
SELECT central.state, central.letter AS centre, step::TINYINT AS step, neighbour.letter, count(*) AS occurrences
FROM states central CROSS JOIN range(-8, 9) steps(step)
LEFT JOIN states neighbour ON neighbour.chain_id = central.chain_id AND neighbour.position = central.position + step
GROUP BY ALL
ORDER BY ALL;
