-- The table packed_centres: the distinct cluster centres, numbered. They are few, since each is a point of a grid.
SELECT (row_number() OVER (ORDER BY centre_x, centre_y, centre_z) - 1)::INTEGER AS centre_id, *
FROM (SELECT DISTINCT centre_x, centre_y, centre_z FROM clusters)
ORDER BY centre_id
