-- The coarser and finer patterns one step away, and how many bonds each shares with a pattern
-- $pattern: a pattern string
-- $remote =: with twist, which of its settings; by default the least detailed
-- $twist =: see remote
-- $limit = 5: how many rows for each setting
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
context_templates AS (
    SELECT window_size, template, unnest(generate_series(first_context, last_context)) AS context_id
    FROM templates
    WHERE window_size BETWEEN pattern_window($pattern) - 1 AND pattern_window($pattern) + 1
),
by_template AS (
    SELECT window_size, template, class_code, sum(bonds) AS bonds
    FROM bond_groups JOIN context_templates USING (context_id)
    GROUP BY ALL
),
shared_counts AS (
    SELECT relation, window_size, remote, twist, classes,
        concat(translate(template, marks, letters), '_', classes, coarser_letters(class_letters(class_code), classes)) AS pattern,
        sum(bonds)::BIGINT AS shared
    FROM by_template JOIN adjacent_settings USING (window_size) JOIN settings USING (window_size, remote, twist)
    GROUP BY ALL
)
FROM shared_counts
QUALIFY row_number() OVER (PARTITION BY window_size, remote, twist, classes ORDER BY shared DESC, pattern) <= $limit::BIGINT
ORDER BY relation, window_size, remote, twist, classes, shared DESC, pattern;
