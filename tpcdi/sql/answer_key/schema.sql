-- Recounts and control totals, taken from the source files without the pipelines' transformations. With
-- them the audit needs only the database. docs/audit.md lists the measures.
CREATE OR REPLACE TABLE SourceTotals (
    BatchID INT NOT NULL,
    Measure VARCHAR NOT NULL,
    -- The account or date key, for a measure that is kept by account or by day.
    Item BIGINT,
    -- The text of a record, for a file that is small enough to keep whole, or the name of a source.
    Content VARCHAR,
    Records BIGINT,
    Amount DECIMAL(28,2)
);

-- A finished load has one already, if it is resumed with more batches.
DELETE FROM Audit;
