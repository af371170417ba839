-- The variant of queries/relatives.sql for format 1. That file declares the parameters.
WITH base_setting AS MATERIALIZED (
    FROM pattern_setting($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
),
steps(window_step, remote_step, twist_step, classes_step) AS (VALUES
    (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, -1, 0), (0, 0, 0, -1)
),
adjacent_settings AS (
    SELECT DISTINCT if(window_step + remote_step + twist_step + classes_step < 0, 'coarser', 'finer') AS relation,
        (window_size + window_step)::TINYINT AS window_size,
        least(remote + remote_step, window_size + window_step)::TINYINT AS remote,
        (classes + classes_step)::TINYINT AS classes,
        [-1, 0, window_size + window_step][sign(twist) + twist_step + 2]::TINYINT AS twist
    FROM base_setting, steps
    WHERE window_size + window_step BETWEEN 0 AND 10 AND remote + remote_step BETWEEN 0 AND window_size
        AND classes + classes_step BETWEEN 1 AND 4 AND sign(twist) + twist_step BETWEEN -1 AND least(window_size, 1)
),
bond_groups AS (
    SELECT context_id, class_code, count(*) AS bonds
    FROM pattern_bonds($pattern, at_remote := $remote::TINYINT, at_twist := $twist::TINYINT)
    GROUP BY ALL
),
shared_counts AS (
    SELECT relation, window_size, remote, twist, classes, skeleton, shown_marks(remote_marks, twist_marks, remote, twist) AS marks,
        if(classes = 1, 0, class_code) AS code, sum(bonds) AS bonds
    FROM bond_groups JOIN contexts USING (context_id) JOIN adjacent_settings USING (window_size)
    WHERE abs(window_size - pattern_window($pattern)) <= 1
    GROUP BY ALL
),
letter_counts AS (
    SELECT * EXCLUDE (code, bonds), coarser_letters(class_letters(code), classes) AS letters, sum(bonds)::BIGINT AS shared
    FROM shared_counts
    GROUP BY ALL
),
ranked AS (
    FROM letter_counts
    QUALIFY row_number() OVER (PARTITION BY window_size, remote, twist, classes ORDER BY shared DESC, skeleton, marks, letters) <= $limit::BIGINT
)
SELECT relation, window_size, remote, twist, classes, concat(shape, '_', classes, letters) AS pattern, shared
FROM ranked JOIN shape_counts USING (window_size, remote, twist, skeleton, marks)
ORDER BY relation, window_size, remote, twist, classes, shared DESC, pattern;
