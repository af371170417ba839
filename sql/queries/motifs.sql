-- The bonds in each familiar motif; `pattern` is its commonest pattern, and the columns after it describe only that
--
-- `occurrences` counts the bonds that have this name in the `motif` column of `hbindex bonds`. The one exception is the
-- beta hairpin, whose bonds are also in another row. The example is at remote 0, twist -1 and one class.
WITH motifs(row_order, motif, bonds, window_size) AS (VALUES
    (1, 'alpha helix', 'consecutive i+4→i bonds', 3),
    (2, '3-10 helix', 'consecutive i+3→i bonds', 3),
    (3, 'pi helix', 'consecutive i+5→i bonds', 3),
    (4, 'antiparallel sheet', 'j→i with i→j or i+2→j-2', 2),
    (5, 'parallel sheet', 'j→i and i+2→j', 4),
    (6, 'beta turn, any type', 'i+3→i outside a helix or cap', 3),
    (7, 'beta hairpin', 'i+3→i with i→i+3, the tip of a 2:2 hairpin', 2),
    (8, 'beta bulge', 'j→i and i→j+1, the classic bulge', 5),
    (9, 'gamma turn', 'i+2→i', 0),
    (10, 'Schellman cap', 'i+5→i and i+4→i+1', 3)
),
-- The rules of patterns/motifs.py, of which the first that fits names a bond. A rule needs one of its `lengths`, and a
-- second bond whose ends are these steps from the first bond's, or from its acceptor and donor if `is_reversed`.
rules(priority, motif, lengths, is_reversed, donor_step, acceptor_step) AS (VALUES
    (1, 'Schellman cap', [-5], false, -1, 1), (1, 'Schellman cap', [-3], false, 1, -1),
    (2, 'alpha helix', [-4], false, 1, 1), (2, 'alpha helix', [-4], false, -1, -1),
    (2, '3-10 helix', [-3], false, 1, 1), (2, '3-10 helix', [-3], false, -1, -1),
    (2, 'pi helix', [-5], false, 1, 1), (2, 'pi helix', [-5], false, -1, -1),
    (3, 'beta turn, any type', [-3], false, 0, 0),
    (3, 'gamma turn', [-2], false, 0, 0),
    (4, 'beta bulge', NULL, true, 0, 1), (4, 'beta bulge', NULL, true, -1, 0),
    (5, 'antiparallel sheet', NULL, true, 0, 0), (5, 'antiparallel sheet', NULL, true, 2, -2),
    (6, 'parallel sheet', NULL, true, 2, 0), (6, 'parallel sheet', NULL, true, 0, -2),
    (7, 'beta hairpin', [-3], true, 0, 0)
),
rings AS (SELECT chain_id, residue_count AS ring_size FROM stored_chains WHERE ring),
-- The rules reach at most 5 atoms, so one bond represents all that have its template at that window. A ring's template
-- is cut open and may hide a bond, so each bond of a ring represents only itself.
bond_groups AS MATERIALIZED (
    SELECT first_context AS context_id, min(bond_id) AS bond_id, count(*) AS bond_count
    FROM stored_bonds JOIN (
        SELECT first_context, unnest(generate_series(first_context, last_context))::INTEGER AS context_id
        FROM templates WHERE window_size = 5
    ) USING (context_id)
    GROUP BY first_context,
        if(chain_id IN (SELECT chain_id FROM rings) OR acceptor_chain_id IN (SELECT chain_id FROM rings), bond_id, NULL)
),
required_bonds AS MATERIALIZED (
    SELECT bond_id, priority, motif,
        if(is_reversed, acceptor_chain_id, chain_id) AS chain_id,
        if(is_reversed, chain_id, acceptor_chain_id) AS acceptor_chain_id,
        if(is_reversed, acceptor_position, donor_position) + donor_step AS donor_position,
        if(is_reversed, donor_position, acceptor_position) + acceptor_step AS acceptor_position
    FROM (FROM stored_bonds SEMI JOIN bond_groups USING (bond_id)), rules
    WHERE (lengths IS NULL OR list_contains(lengths, length))
        AND (length, donor_step, acceptor_step) IS DISTINCT FROM (-4, 2, -2)  -- an i+4→i bond would pair with itself
),
wrapped_bonds AS MATERIALIZED (
    SELECT b.* REPLACE (
        coalesce((donor_position - 1 + d.ring_size) % d.ring_size + 1, donor_position) AS donor_position,
        coalesce((acceptor_position - 1 + a.ring_size) % a.ring_size + 1, acceptor_position) AS acceptor_position
    )
    FROM required_bonds b
    LEFT JOIN rings d ON d.chain_id = b.chain_id LEFT JOIN rings a ON a.chain_id = b.acceptor_chain_id
),
named_bonds AS (
    SELECT w.bond_id, arg_min(motif, priority) AS motif
    FROM stored_bonds JOIN wrapped_bonds w USING (chain_id, acceptor_chain_id, donor_position, acceptor_position)
    GROUP BY w.bond_id, w.motif = 'beta hairpin'
),
shape_counts AS (
    SELECT motif, translate(template, marks, letters) AS shape, sum(bond_count) AS bond_count
    FROM (FROM named_bonds JOIN bond_groups USING (bond_id) JOIN motifs USING (motif)) g
    ASOF JOIN (FROM templates WHERE window_size <= 5) t ON t.window_size = g.window_size AND g.context_id >= t.first_context
    JOIN settings s ON s.window_size = g.window_size AND s.remote = 0 AND s.twist = -1
    GROUP BY ALL
),
totals AS (
    SELECT motif, sum(bond_count)::BIGINT AS total, first(shape ORDER BY bond_count DESC, shape) AS shape
    FROM shape_counts
    GROUP BY motif
)
SELECT motif, bonds, coalesce(total, 0) AS occurrences, shape || '_1XXXX' AS pattern,
    c.occurrences AS pattern_occurrences, clusters, centre_x, centre_y, centre_z, m
FROM motifs LEFT JOIN totals USING (motif)
LEFT JOIN (FROM clusters WHERE window_size <= 5 AND remote = 0 AND twist = -1 AND classes = 1) c USING (shape)
ORDER BY row_order;
