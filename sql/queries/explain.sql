-- Every clustered pattern of one bond of your input, by score: `query` takes the first
-- $donor =: the number of the residue with the N-H
-- $chain =: its chain, if several have such a bond
-- $bond_id =: or else the bond's number in input_bonds
-- $score = windowed: or original
WITH candidate_bonds AS MATERIALIZED (
    FROM input_rows
    WHERE donor = coalesce($donor::VARCHAR, donor) AND chain = coalesce($chain::VARCHAR, chain)
        AND bond_id = coalesce($bond_id::INTEGER, bond_id)
),
unique_bond AS MATERIALIZED (
    SELECT CASE
        WHEN $score NOT IN ('windowed', 'original') THEN error('score is windowed or original')
        WHEN count(*) = 1 THEN min(bond_id)
        ELSE error(count(*) || ' bonds of the input fit; name one by its donor and chain, or by its bond_id in input_bonds')
    END AS bond_id
    FROM candidate_bonds
),
scored_patterns AS (
    SELECT *, if($score = 'windowed', windowed_score(clusters, m, window_size), original_score(clusters, m)) AS score,
        if(mirrored, -1, 1) AS mirror_sign
    FROM (FROM unique_bond JOIN candidate_bonds USING (bond_id) JOIN input_model_patterns USING (bond_id)) query_patterns
    JOIN clusters USING (window_size, remote, twist, classes, pattern)
)
SELECT round(score, 6) AS score, pattern, occurrences, m,
    round(rotation_distance(mirror_sign * centre_x, mirror_sign * centre_y, centre_z,
        observed_x, observed_y, observed_z), 6) AS error,
    window_size, remote, twist, classes, clusters,
    mirror_sign * centre_x AS predicted_x, mirror_sign * centre_y AS predicted_y, centre_z AS predicted_z
FROM scored_patterns
ORDER BY scored_patterns.score DESC, window_size DESC, remote DESC, twist DESC, classes DESC;
