-- What the audit compares with, taken from the source files without the pipeline. With these tables it needs
-- only the database. docs/benchmark/audit.md lists the measures.
CREATE OR REPLACE TABLE SourceTotals (
    BatchID INT NOT NULL,
    Measure VARCHAR NOT NULL,
    -- The position of a column.
    Item BIGINT,
    -- The name of a source or of a column.
    Content VARCHAR,
    Records BIGINT,
    Amount DECIMAL(28,2)
);

-- Half of the fingerprint of each row that a table should have. A row whose own is not here is wrong.
CREATE OR REPLACE TABLE SourceRows (TableName VARCHAR NOT NULL, Fingerprint INT NOT NULL);

-- A finished load has one already, if it is resumed with more batches.
DELETE FROM Audit;
