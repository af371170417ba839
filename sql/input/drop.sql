-- Drop the views of tables.sql, and the tables that they read.
DROP VIEW temp.input_patterns;
DROP VIEW temp.input_model_patterns;
DROP VIEW temp.input_bonds;
DROP VIEW temp.input_shapes;
DROP TABLE temp.input_rows;
DROP TABLE temp.input_templates;
DROP TABLE temp.input_settings;
DROP TABLE temp.input_suffixes;
