-- The documented views over the stored_ tables, which also hold chains that are not indexed.

CREATE VIEW chains AS
SELECT * EXCLUDE (status, stated_entry, named_by_file, fingerprint, chains_in_file, ring, complex)
FROM stored_chains
WHERE status = 'indexed';

CREATE VIEW skipped AS SELECT file, note AS reason FROM files WHERE status = 'skipped';

-- Includes the chains that accept a bond from an indexed chain. `length` is NULL for a bond between chains.
CREATE VIEW residues AS
SELECT c.entry, c.model, c.chain, r.*, c.status = 'indexed' AS indexed
FROM stored_residues r JOIN stored_chains c USING (chain_id)
WHERE c.status = 'indexed' OR c.chain_id IN (
    SELECT acceptor_chain_id FROM stored_bonds WHERE length IS NULL AND bond_id IS NOT NULL
);

CREATE VIEW bonds AS
SELECT b.bond_id, c.entry, c.model, c.chain, b.acceptor_chain, b.donor, b.acceptor,
    b.* EXCLUDE (bond_id, acceptor_chain, donor, acceptor)
FROM stored_bonds b JOIN chains c USING (chain_id);

CREATE VIEW contacts AS SELECT c.entry, c.model, c.chain, t.* FROM stored_contacts t JOIN chains c USING (chain_id);
