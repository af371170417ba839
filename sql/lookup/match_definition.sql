-- The definition of the exact-match prediction: of all a bond's clustered patterns, take the one with the best score.
-- A tie goes to the more detailed setting. match.sql gives the same rows faster, and a test compares the two.
-- To run it: hbindex sql --input STRUCTURE --file match_definition.sql
SELECT bond_id, window_size, remote, twist, classes, pattern,
    centre_x AS predicted_x, centre_y AS predicted_y, centre_z AS predicted_z
FROM input_model_patterns JOIN clusters USING (window_size, remote, twist, classes, pattern)
QUALIFY row_number() OVER (PARTITION BY bond_id ORDER BY windowed_score(clusters, m, window_size) DESC,
    window_size DESC, remote DESC, twist DESC, classes DESC) = 1
ORDER BY bond_id;
