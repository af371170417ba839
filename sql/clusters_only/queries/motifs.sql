-- The variant of queries/motifs.sql where the bonds cannot be counted. Each example is the built-in snapshot's commonest.
WITH motifs(row_order, motif, bonds, shape) AS (VALUES
    (1, 'alpha helix', 'consecutive i+4→i bonds', '3bIXaIXc:bXIaXIc_-4'),
    (2, '3-10 helix', 'consecutive i+3→i bonds', '3IIXaIXbIXIaXIb_-3'),
    (3, 'pi helix', 'consecutive i+5→i bonds', '3IIXaIXb:IXIaXIb_-5'),
    (4, 'antiparallel sheet', 'j→i with i→j or i+2→j-2', '2XIaXb:bXaIX_L'),
    (5, 'parallel sheet', 'j→i and i+2→j', '4XIbXaIXIc:bIXIaXcIX_L'),
    (6, 'beta turn, any type', 'i+3→i outside a helix or cap', '3IIXaIXIIXIaXII_-3'),
    (7, 'beta hairpin', 'i+3→i with i→i+3, the tip of a 2:2 hairpin', '2bXaIX:XIaXb_-3'),
    (8, 'beta bulge', 'j→i and i→j+1, the classic bulge', '5bXIIXaIXIcX:XcIXIaXbIXI_L'),
    (9, 'gamma turn', 'i+2→i', '0a:a_-2'),
    (10, 'Schellman cap', 'i+5→i and i+4→i+1', '3bIXaIXIIXIaXIb_-3')
)
SELECT motif, bonds, NULL::BIGINT AS occurrences, shape || '_1XXXX' AS pattern,
    c.occurrences AS pattern_occurrences, clusters, centre_x, centre_y, centre_z, m
FROM motifs LEFT JOIN (FROM clusters WHERE window_size <= 5 AND remote = 0 AND twist = -1 AND classes = 1) c USING (shape)
ORDER BY row_order;
