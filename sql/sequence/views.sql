-- The steps that the other statements of this directory share.

-- Each residue of an indexed chain with its three-class secondary-structure state: helix, strand or coil.
CREATE OR REPLACE TEMP VIEW residue_states AS
SELECT *, CASE WHEN dssp IN ('H', 'G', 'I') THEN 'H' WHEN dssp IN ('E', 'B') THEN 'E' ELSE 'C' END AS state
FROM residues SEMI JOIN chains USING (chain_id);

-- Each four consecutive residues, and whether they are a β-turn: their end CAs are within 7 Å, and the middle two are not
-- both helix. This is Chou and Fasman's definition, which includes every turn closed by a hydrogen bond.
-- `states` names residue_states, or a CTE of it.
CREATE OR REPLACE TEMP MACRO tetrapeptides(states) AS TABLE
SELECT chain_id, position, letter || lead(letter, 1) OVER w || lead(letter, 2) OVER w || lead(letter, 3) OVER w AS letters,
    vector_length(lead(ca_x, 3) OVER w - ca_x, lead(ca_y, 3) OVER w - ca_y, lead(ca_z, 3) OVER w - ca_z) < 7
        AND NOT (lead(state, 1) OVER w = 'H' AND lead(state, 2) OVER w = 'H') AS is_turn
FROM query_table(states)
WINDOW w AS (PARTITION BY chain_id ORDER BY position)
QUALIFY lead(position, 3) OVER w = position + 3;
