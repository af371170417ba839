-- The amino acids that a pattern prefers at each of its four residues
-- $pattern: a pattern string
-- $remote =: with twist, which of its settings; by default the least detailed
-- $twist =: see remote
WITH flanking_residues AS (
    SELECT unnest([1, 2, 3, 4]) AS flank_index, unnest([chain_id, chain_id, acceptor_chain_id, acceptor_chain_id]) AS chain_id,
        unnest([donor_position - 1, donor_position, acceptor_position, acceptor_position + 1]) AS position
    FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
),
wrapped_residues AS (
    SELECT flank_index, chain_id, if(ring, (position + residue_count - 1) % residue_count + 1, position) AS position
    FROM flanking_residues JOIN stored_chains USING (chain_id)
),
letter_counts AS (
    SELECT flank_index, letter, count(*) AS bonds
    FROM wrapped_residues JOIN stored_residues USING (chain_id, position)
    GROUP BY ALL
),
background AS (SELECT letter, count(*) / sum(count(*)) OVER () AS share FROM residues WHERE indexed GROUP BY letter)
SELECT ['d-1', 'd', 'a', 'a+1'][flank_index] AS residue, letter, bonds,
    round(100 * bonds / sum(bonds) OVER (PARTITION BY flank_index), 1) AS percent,
    round(bonds / sum(bonds) OVER (PARTITION BY flank_index) / share, 2) AS preference
FROM letter_counts JOIN background USING (letter)
ORDER BY flank_index, preference DESC, letter;
