-- Table macros: from bonds to their pattern strings, and back.
--
-- A macro reads the tables of the current database, even when it is called as other.pattern_counts(…). So each one contains
-- its snapshot's content hash, and `only_in` raises an error in any other database. A stored macro cannot have bound
-- values, so hbindex/indexing/writing.py fills the placeholders in the string literals.
--
-- Each EXISTS (FROM only_…) filters no rows: it is there so that the guard is evaluated.

CREATE MACRO current_content_hash() AS '{content_hash}';

CREATE MACRO only_in(content_hash) AS TABLE
FROM range(CASE WHEN content_hash = current_content_hash() THEN 1 ELSE error('{use_first}') END);

-- One row for a valid setting, and otherwise an error.
CREATE MACRO only_at(window_size, remote, twist, classes) AS TABLE
FROM range(CASE
    WHEN window_size <= 10 AND remote BETWEEN 0 AND window_size AND twist IN (-1, 0, window_size) AND classes BETWEEN 1 AND 4
    THEN 1
    ELSE error('a setting is window_size (0-10), remote (0 to window_size), twist (-1, 0 or window_size) and classes (1-4)')
END);

-- The definition of the index: `patterns` is this, grouped and counted, at each of the 788 settings.
CREATE MACRO bond_patterns(window_size, remote, twist, classes) AS TABLE
WITH setting AS (
    SELECT s.marks, s.letters FROM settings s
    WHERE s.window_size = window_size::INTEGER AND s.remote = remote::INTEGER AND s.twist = twist::INTEGER
),
shapes AS (
    SELECT translate(template, marks, letters) AS shape, unnest(generate_series(first_context, last_context)) AS context_id
    FROM templates t, setting
    WHERE t.window_size = window_size::INTEGER
),
suffixes AS (
    SELECT class_code, concat('_', classes::INTEGER, coarser_letters(class_letters(class_code), classes::INTEGER)) AS suffix
    FROM range(625) codes(class_code)
)
SELECT bond_id, shape || suffix AS pattern
FROM stored_bonds JOIN shapes USING (context_id) JOIN suffixes USING (class_code)
WHERE EXISTS (FROM only_at(window_size::INTEGER, remote::INTEGER, twist::INTEGER, classes::INTEGER))
    AND EXISTS (FROM only_in('{content_hash}'));

CREATE MACRO pattern_counts(string) AS TABLE
SELECT * EXCLUDE (shape) FROM patterns
WHERE pattern = whole_pattern(string) AND EXISTS (FROM only_in('{content_hash}'))
ORDER BY remote, twist;

CREATE MACRO pattern_clusters(string) AS TABLE
SELECT * EXCLUDE (shape) FROM clusters
WHERE pattern = whole_pattern(string) AND EXISTS (FROM only_in('{content_hash}'))
ORDER BY remote, twist;

-- Of the settings where the string occurs, the least detailed that agrees with `at_remote` and `at_twist`.
CREATE MACRO pattern_setting(string, at_remote := NULL, at_twist := NULL) AS TABLE
FROM pattern_counts(string)
WHERE remote = coalesce(at_remote, remote) AND twist = coalesce(at_twist, twist)
    AND EXISTS (FROM only_in('{content_hash}'))
ORDER BY remote, twist
LIMIT 1;

-- The few templates that may translate to the string's shape: those with its atoms, whatever their marks and twists.
CREATE MACRO pattern_templates(string) AS TABLE
FROM templates
WHERE window_size = pattern_window(whole_pattern(string)) AND regexp_full_match(template, regexp_replace(
    replace(replace(regexp_escape(pattern_shape(whole_pattern(string))), 'I', '[A-JM]'), 'R', '[A-HJM]'),
    '[a-mK]', '[a-zKQ]', 'g'
));

-- The class codes, which are at four classes, that give the string's class letters.
CREATE MACRO pattern_codes(string) AS TABLE
FROM range(625) codes(code)
WHERE coarser_letters(class_letters(code), pattern_classes(whole_pattern(string))) = whole_pattern(string)[-4:];

-- The bonds that have the string, at the setting that pattern_setting selects.
CREATE MACRO pattern_bonds(string, at_remote := NULL, at_twist := NULL) AS TABLE
FROM bonds
WHERE context_id IN (
    SELECT unnest(generate_series(first_context, last_context))
    FROM pattern_setting(string, at_remote := at_remote, at_twist := at_twist)
    JOIN settings USING (window_size, remote, twist) JOIN pattern_templates(string) USING (window_size)
    WHERE translate(template, marks, letters) = pattern_shape(whole_pattern(string))
        AND EXISTS (FROM only_in('{content_hash}'))
) AND class_code IN (FROM pattern_codes(string));
