-- check 250: Source rows
-- rows: 3 * batches
-- A file has as many rows as the generator wrote, so none was cut off. No standard check reads these counts.
SELECT
    b.Batch,
    f.Source AS Subject,
    (SELECT sum(a.Value) FROM Audit AS a WHERE a.BatchID = b.Batch AND a.Attribute = f.Attribute) AS Expected,
    s.Records AS Actual
FROM Batches AS b
CROSS JOIN (
    VALUES ('CashTransaction', 'CT_Records'), ('Prospect', 'P_RECORDS'), ('Trade', 'T_Records')
) AS f (Source, Attribute)
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Source rows' AND s.Content = f.Source;

-- check 251: Source rows TradeHistory
-- rows: 1
-- The same holds for the file that only the historical load has.
SELECT
    (SELECT sum(Value) FROM Audit WHERE Attribute = 'TH_Records') AS Expected,
    (
        SELECT sum(Records) FROM SourceTotals WHERE Measure = 'Source rows' AND Content = 'TradeHistory'
    ) AS Actual;
