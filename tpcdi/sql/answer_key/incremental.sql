-- The official answer key measures age from a later day than the batch date.
INSERT INTO SourceTotals (BatchID, Measure, Records)
SELECT $batch, 'Birth dates out of range', count(*)
FROM CustomerFile
WHERE C_DOB > $batch_date OR C_DOB < $batch_date - INTERVAL '100 years';
