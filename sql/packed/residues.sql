-- The table packed_residues: residues as small integers, with φ and ψ in steps of 2° and CA in steps of 0.1 Å. `names` is
-- the one-letter code followed by the residue name. chain_views.sql decodes them.
SELECT chain_id, position, number - position AS number_step, insertion_code, letter || name AS names, dssp,
    round(COLUMNS('^(phi|psi)$') / 2)::TINYINT, round(COLUMNS('^ca_') * 10)::INTEGER
FROM stored_residues
