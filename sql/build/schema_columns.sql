-- The columns of the current database's tables and views.
SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal;
