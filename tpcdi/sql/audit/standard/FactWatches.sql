-- check 83: FactWatches row count
-- rows: batches
-- Each batch adds one row for each watch placed.
SELECT b.Batch, b.WH_ACTIVE AS Expected, v.RowCount - v.PreviousCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'FactWatches';

-- check 84: FactWatches batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM FactWatches;

-- check 85: FactWatches active watches
-- rows: batches
-- After each batch, the watches placed and those removed add up to the source records so far.
SELECT
    b.Batch, sum(b.WH_RECORDS) OVER (ORDER BY b.Batch) AS Expected, v.RowCount + v.InactiveWatches AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'FactWatches';

-- check 86: FactWatches SK_CustomerID
-- rows: 1
-- Each row refers to a customer version whose dates, both included, cover the day of placing.
SELECT (SELECT count(*) FROM FactWatches) AS Expected, count(*) AS Actual
FROM DimCustomer AS d
JOIN DatedWatches AS f ON f.SK_CustomerID = d.SK_CustomerID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedWatches AS f
WHERE NOT EXISTS (
    FROM DimCustomer AS d
    WHERE f.SK_CustomerID = d.SK_CustomerID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 87: FactWatches SK_SecurityID
-- rows: 1
-- Each row refers to a security version whose dates, both included, cover the day of placing.
SELECT (SELECT count(*) FROM FactWatches) AS Expected, count(*) AS Actual
FROM DimSecurity AS d
JOIN DatedWatches AS f ON f.SK_SecurityID = d.SK_SecurityID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedWatches AS f
WHERE NOT EXISTS (
    FROM DimSecurity AS d
    WHERE f.SK_SecurityID = d.SK_SecurityID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 88: FactWatches date check
-- rows: batches
-- A watch's last event lies within the days of its batch, and no watch is removed before it is placed.
-- offenders:
WITH Watches AS (
    SELECT
        f.*, d.DateValue AS LastEventOn, f.SK_DateID_DatePlaced > f.SK_DateID_DateRemoved AS IsReversed
    FROM DimDate AS d
    RIGHT JOIN FactWatches AS f ON coalesce(f.SK_DateID_DateRemoved, f.SK_DateID_DatePlaced) = d.SK_DateID
)
SELECT w.*
FROM BatchDays AS b
JOIN Watches AS w
    ON w.BatchID = b.Batch AND (w.LastEventOn NOT BETWEEN b.FirstDay AND b.LastDay OR w.IsReversed);
