-- The tables, columns and macros for users: those of each open snapshot, without its storage tables, and those they created.
WITH tables AS (
    FROM (SELECT table_name AS name, comment FROM duckdb_tables() UNION SELECT view_name, comment FROM duckdb_views() WHERE NOT internal)
    WHERE NOT regexp_matches(name, '^((stored|packed|split)_.*|input_(rows|shapes|templates|settings|suffixes)|templates|box_counts)$')
)
SELECT name, 'table' AS kind, comment FROM tables
UNION SELECT column_name, 'column', NULL FROM duckdb_columns() WHERE table_name IN (SELECT name FROM tables)
UNION SELECT function_name, 'macro', comment FROM duckdb_functions() WHERE NOT internal AND contains(function_type, 'macro')
ORDER BY ALL;
