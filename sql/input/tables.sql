-- The views of the user's structures, for `hbindex sql --input`. user_sql/input_tables.py builds the tables that they read.

-- Each context's shape at every setting, as in bond_patterns of schema/macros.sql; this view is internal. The character class is
-- UNKNOWN_TWIST_SYMBOLS of patterns/settings.py: a setting that would show an unknown twist gives no row.
CREATE OR REPLACE TEMP VIEW input_shapes AS
SELECT context_id, window_size, remote, twist, translate(template, marks, letters) AS shape
FROM input_templates JOIN input_settings USING (window_size)
WHERE NOT regexp_matches(translate(template, marks, letters), '[!?#$%&*+./;<=>]');

CREATE OR REPLACE TEMP VIEW input_bonds AS
SELECT * EXCLUDE (context_id, model_context_id, class_code, mirrored) FROM input_rows;

-- The patterns as the snapshot would store them: of each chain in isolation, if it has single chains.
CREATE OR REPLACE TEMP VIEW input_patterns AS
SELECT bond_id, window_size, remote, twist, classes, shape || '_' || suffix AS pattern
FROM input_rows JOIN input_shapes USING (context_id) JOIN input_suffixes USING (class_code);

-- The patterns that `query` looks up: with the whole model around each bond.
CREATE OR REPLACE TEMP VIEW input_model_patterns AS
SELECT bond_id, window_size, remote, twist, classes, shape || '_' || suffix AS pattern
FROM input_rows JOIN input_shapes s ON s.context_id = model_context_id JOIN input_suffixes USING (class_code);
