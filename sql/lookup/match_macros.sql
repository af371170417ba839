-- The steps that match.sql and best_cluster.sql share.
--
-- A pattern string is a shape and a suffix, such as 2bXaIX:XIaXb_-3 and 4LAEP. A bond has 788 patterns, so the input
-- is not listed string by string. For a range of windows, prediction/match.py supplies these tables instead:
--   query_shapes       each shape that the input has at a setting, as a string
--   query_suffixes     each suffix that it has, as a string
--   query_templates    the shapes of each of its templates, one for each remote and twist
--   query_bond_groups  each template with each suffix that it occurs with
--   query_bonds        the groups of each bond, one for each window and number of classes
-- Once the strings are looked up, `pattern_id`, which is shape_id + suffix_id, identifies a pattern at a setting.

CREATE OR REPLACE TEMP MACRO query_patterns() AS TABLE
SELECT bond_group_id, shape_id + suffix_id AS pattern_id
FROM query_bond_groups JOIN query_templates USING (template_id)
OFFSET 0;  -- a planner fence: this join runs first, and is not reordered with those that use it

-- A rank is one integer, which is cheaper to aggregate than a tuple. Its high digits are the score to 7 decimals. Its low
-- 3 digits are `setting_order`, the setting's index among the 788, so that a tie goes to the more detailed setting.
CREATE OR REPLACE TEMP MACRO encode_rank(score, setting_order) AS (score * 1e7)::BIGINT * 1000 + setting_order;

CREATE OR REPLACE TEMP MACRO decode_score(rank) AS floor(rank / 1000) / 1e7;
