-- build/old_chains.sql for format 1, which has no rings and no bonds between chains.
SELECT *, false AS ring, NULL::VARCHAR AS complex FROM stored_chains
