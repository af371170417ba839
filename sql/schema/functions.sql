-- Scalar macros. They are plain SQL, so they work in any DuckDB client.

CREATE MACRO vector_length(x, y, z) AS sqrt(x * x + y * y + z * z);

-- The angle in radians between two rotation vectors: twice the angle between their quaternions.
CREATE MACRO rotation_distance(x1, y1, z1, x2, y2, z2) AS 2 * acos(CASE WHEN x1 + y1 + z1 + x2 + y2 + z2 IS NOT NULL THEN least(1, abs(
    cos(vector_length(x1, y1, z1) / 2) * cos(vector_length(x2, y2, z2) / 2)
    + sin(vector_length(x1, y1, z1) / 2) * sin(vector_length(x2, y2, z2) / 2) * (x1 * x2 + y1 * y2 + z1 * z2)
      / greatest(vector_length(x1, y1, z1) * vector_length(x2, y2, z2), 1e-300)
)) END);

-- The paper's two scores of a clustered pattern. `m` is the mean distance of its rotations from their centre.
CREATE MACRO original_score(clusters, m) AS CASE WHEN clusters = 1 THEN pi() - m ELSE -1 END;

CREATE MACRO windowed_score(clusters, m, window_size) AS
    CASE WHEN clusters = 1 THEN pi() - m - exp(3 - greatest(3, window_size)) ELSE -1 END;

-- A class code is four class letters as base-5 digits. Two lookups of a pair each are much faster than four of a letter.
CREATE MACRO class_pair(code) AS [
    'XX', 'XL', 'XA', 'XE', 'XP', 'LX', 'LL', 'LA', 'LE', 'LP', 'AX', 'AL', 'AA', 'AE', 'AP',
    'EX', 'EL', 'EA', 'EE', 'EP', 'PX', 'PL', 'PA', 'PE', 'PP'
][code + 1];

CREATE MACRO class_letters(code) AS class_pair(code // 25) || class_pair(code % 25);

CREATE MACRO coarser_letters(letters, classes) AS
    translate(letters, 'LAEP', ['XXXX', 'LLEE', 'LAEE', 'LAEP'][classes]);

-- Normalise a pattern string as `hbindex pattern` does. It may lack its suffix, and its length may have a + or a
-- typographic minus.
CREATE MACRO whole_pattern(string) AS
    translate(trim(string), '−–+', '--') || CASE WHEN regexp_matches(string, '_.*_') THEN '' ELSE '_1XXXX' END;

CREATE MACRO pattern_shape(pattern) AS pattern[:-7];

CREATE MACRO pattern_classes(pattern) AS TRY_CAST(pattern[-5] AS TINYINT);

CREATE MACRO pattern_window(pattern) AS TRY_CAST(regexp_extract(pattern, '^[0-9]+') AS TINYINT);
