-- check 253: Warehouse schema
-- rows: 1
-- Each table has the columns of the built-in schema.sql and no others, with their types and NOT NULL. Text may have
-- another length.
-- schema:
SHOW TABLES;
