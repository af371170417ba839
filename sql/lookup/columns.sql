-- The prompt's .schema: the columns of $table, which may be DATABASE.TABLE, or of $default_tables if it is empty.
WITH columns AS MATERIALIZED (
    FROM duckdb_columns()
    WHERE CASE
        WHEN $table = '' THEN list_contains($default_tables::VARCHAR[], table_name)
            AND database_name IN (current_database(), 'temp')
        WHEN lower(replace($table, '"', '')) = lower(table_name) THEN database_name IN (current_database(), 'temp')
        ELSE lower(replace($table, '"', '')) = lower(database_name || '.' || table_name)
    END
)
SELECT table_name AS "table", column_name AS "column", data_type AS type, comment
FROM (
    SELECT table_name, column_index, column_name, data_type, comment FROM columns
    UNION ALL
    SELECT error('no table ' || any_value($table) || '; .tables lists them'), NULL, NULL, NULL, NULL
    FROM range(1) WHERE NOT EXISTS (FROM columns) GROUP BY range
)
ORDER BY table_name, column_index;
