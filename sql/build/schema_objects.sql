-- The tables, views and macros of the current database, each with its keyword in a COMMENT ON statement.
SELECT 'TABLE' AS object_type, table_name AS name
FROM duckdb_tables()
WHERE database_name = current_database() AND NOT internal
UNION
SELECT 'VIEW', view_name
FROM duckdb_views()
WHERE database_name = current_database() AND NOT internal
UNION
SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), function_name
FROM duckdb_functions()
WHERE database_name = current_database() AND NOT internal;
