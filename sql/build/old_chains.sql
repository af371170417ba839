-- An old snapshot's chains. Format 1 has its own version of this file. It is used as a subquery, so it has no semicolon.
FROM stored_chains
