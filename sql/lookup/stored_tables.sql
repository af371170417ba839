-- What the content hash covers: the tables, and a packed snapshot's Parquet files.
SELECT table_name FROM system.main.duckdb_tables() WHERE database_name = current_database()
UNION
SELECT view_name FROM system.main.duckdb_views() WHERE database_name = current_database() AND contains(sql, 'read_parquet')
ORDER BY 1;
