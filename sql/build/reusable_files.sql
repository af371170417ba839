-- The hashes of the files that an update need not parse: the old snapshot has every chain of the file, and read it with
-- its own version and options.
SELECT DISTINCT file_hash
FROM stored_chains ANTI JOIN (FROM files WHERE status IN ('kept', 'given')) USING (file_hash)
WHERE status <> 'partner'
GROUP BY file_hash, stated_entry
HAVING count(*) = min(chains_in_file) AND count(*) = max(chains_in_file)
ORDER BY file_hash;
