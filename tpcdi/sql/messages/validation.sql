-- Ends a phase. The time of the Phase Complete Record is the end of this phase and the start of the next.

INSERT INTO DImessages
SELECT now(), $batch, MessageSource, MessageText, 'Validation', Figure
FROM (
    SELECT * FROM RowCounts
    UNION ALL
    SELECT * FROM JoinedCounts
    UNION ALL
    SELECT 'DimCustomer', 'Inactive customers', count(*)
    FROM DimCustomer
    WHERE IsCurrent AND Status = 'Inactive'
    UNION ALL
    SELECT 'FactWatches', 'Inactive watches', count(SK_DateID_DateRemoved) FROM FactWatches
);

INSERT INTO DImessages VALUES (now(), $batch, 'Phase Complete Record', 'Batch Complete', 'PCR', NULL);
