-- Residues by type, 10° bin of φ and ψ, and rotamer, with the sums of each χ's deviations from the middle of its well.
-- The table `wells` has a row for each `letter` and `chi`: the angle's `period`, the `start` of its first well, the number
-- of `wells`, and its `stride` in the rotamer index.
WITH angles AS (
    SELECT chain_id, position, letter, phi, psi, unnest([1, 2, 3, 4]) AS chi, unnest([chi1, chi2, chi3, chi4]) AS angle
    FROM residues SEMI JOIN chains USING (chain_id)
    WHERE phi + psi + chi1 IS NOT NULL AND list_contains($names, name)
),
binned AS (
    SELECT *, period / wells AS width, (angle - start + 720) % period AS angle_from_start, floor(angle_from_start / width)::INTEGER AS well,
        angle_from_start - (well + 0.5) * width AS deviation
    FROM angles JOIN wells USING (letter, chi)
),
residue_rotamers AS (
    SELECT letter, (round(phi / 10)::INTEGER + 54) % 36 AS phi_cell, (round(psi / 10)::INTEGER + 54) % 36 AS psi_cell,
        sum(well * stride)::INTEGER AS rotamer,
        max(deviation) FILTER (chi = 1) AS d1, max(deviation) FILTER (chi = 2) AS d2,
        max(deviation) FILTER (chi = 3) AS d3, max(deviation) FILTER (chi = 4) AS d4
    FROM binned
    GROUP BY chain_id, position, letter, phi, psi
    HAVING count(angle) = count(*)
)
SELECT letter, rotamer, phi_cell, psi_cell, count(*)::INTEGER AS occurrences,
    coalesce(round(sum(COLUMNS('^d(\d)$')), 1), 0)::FLOAT AS 'sum_\1',
    coalesce(round(sum(COLUMNS('^d(\d)$') ** 2)), 0)::FLOAT AS 'square_\1'
FROM residue_rotamers
GROUP BY letter, rotamer, phi_cell, psi_cell
ORDER BY letter, rotamer, phi_cell, psi_cell;
