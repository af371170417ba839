-- The rows of the selected chains, under their final ids. The candidate_ views have the rows of every chain that was
-- read or is in the old snapshot, and chain_ids maps the candidate_id of each selected chain to its chain_id.
CREATE TEMP VIEW new_residues AS
SELECT chain_ids.chain_id, r.* EXCLUDE (chain_id)
FROM candidate_residues r JOIN chain_ids ON r.chain_id = chain_ids.candidate_id;

CREATE TEMP VIEW new_bonds AS
SELECT chain_ids.chain_id, b.* EXCLUDE (chain_id)
FROM candidate_bonds b JOIN chain_ids ON b.chain_id = chain_ids.candidate_id;

CREATE TEMP VIEW new_contacts AS
SELECT chain_ids.chain_id, c.* EXCLUDE (chain_id)
FROM candidate_contacts c JOIN chain_ids ON c.chain_id = chain_ids.candidate_id;
