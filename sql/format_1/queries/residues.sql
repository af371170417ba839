-- The variant of queries/residues.sql for format 1. That file declares the parameters.
WITH flanking_residues AS (
    SELECT chain_id, unnest([1, 2, 3, 4]) AS flank_index,
        unnest([donor_position - 1, donor_position, acceptor_position, acceptor_position + 1]) AS position
    FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
),
letter_counts AS (
    SELECT flank_index, letter, count(*) AS bonds
    FROM flanking_residues JOIN stored_residues USING (chain_id, position)
    GROUP BY ALL
),
background AS (SELECT letter, count(*) / sum(count(*)) OVER () AS share FROM residues GROUP BY letter)
SELECT ['d-1', 'd', 'a', 'a+1'][flank_index] AS residue, letter, bonds,
    round(100 * bonds / sum(bonds) OVER (PARTITION BY flank_index), 1) AS percent,
    round(bonds / sum(bonds) OVER (PARTITION BY flank_index) / share, 2) AS preference
FROM letter_counts JOIN background USING (letter)
ORDER BY flank_index, preference DESC, letter;
