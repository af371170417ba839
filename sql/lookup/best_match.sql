-- A large input runs through match.sql a few windows at a time. This keeps each bond's best row of those `matches`.
FROM matches SEMI JOIN (SELECT bond_id, max(rank) AS rank FROM matches GROUP BY bond_id) USING (bond_id, rank);
