-- How often each amino acid is in each local environment: its state, its region of the Ramachandran plot, and how many
-- CAs are within 10 Å. Amino acids that favour the same environments count as similar. A sample of the chains is enough.
WITH sample AS MATERIALIZED (
    FROM residue_states WHERE chain_id IN (SELECT chain_id FROM chains WHERE residue_count < 1000 ORDER BY sequence_hash LIMIT 1000)
),
residue_environments AS (
    SELECT a.letter, concat_ws(' ', a.state, a.phi > 0, a.psi BETWEEN -100 AND 50, least(count(*) // 5, 5)) AS environment
    FROM sample a JOIN sample b USING (chain_id)
    WHERE vector_length(a.ca_x - b.ca_x, a.ca_y - b.ca_y, a.ca_z - b.ca_z) < 10 AND a.phi + a.psi IS NOT NULL
    GROUP BY chain_id, a.position, a.letter, a.state, a.phi, a.psi
)
SELECT letter, environment, count(*) AS occurrences FROM residue_environments GROUP BY ALL ORDER BY ALL;
