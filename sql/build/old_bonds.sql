-- An old snapshot's bonds as they were read, without the ids that depend on its other chains. Format 1 has its own
-- version of this file. It is used as a subquery, so it has no semicolon.
SELECT * EXCLUDE (bond_id, acceptor_chain_id, context_id, class_code) FROM stored_bonds
