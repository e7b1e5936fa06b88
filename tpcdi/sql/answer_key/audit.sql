-- The generator's answer key. The header line has stray spaces, so it is skipped rather than matched.
INSERT INTO Audit
SELECT *
FROM read_csv(
    $audit_files, quote => '', auto_detect => false, header => false, skip => 1,
    columns => 'DataSet VARCHAR, BatchID INT, Date DATE, Attribute VARCHAR, Value BIGINT,
                DValue DECIMAL(20,5)'
);
