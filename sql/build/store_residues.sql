-- Store the selected chains' residues and tertiary contacts, from the views of renumber.sql.
INSERT INTO stored_residues BY NAME FROM new_residues ORDER BY chain_id, position;

INSERT INTO stored_contacts BY NAME FROM new_contacts ORDER BY chain_id, first_position, second_position;
