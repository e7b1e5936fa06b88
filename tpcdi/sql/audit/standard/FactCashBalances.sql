-- check 123: FactCashBalances batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM FactCashBalances;

-- check 124: FactCashBalances SK_CustomerID
-- rows: 1
-- Each row refers to a customer version whose dates, both included, cover the row's day.
SELECT (SELECT count(*) FROM FactCashBalances) AS Expected, count(*) AS Actual
FROM DimCustomer AS d
JOIN DatedCashBalances AS f ON f.SK_CustomerID = d.SK_CustomerID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedCashBalances AS f
WHERE NOT EXISTS (
    FROM DimCustomer AS d
    WHERE f.SK_CustomerID = d.SK_CustomerID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 125: FactCashBalances SK_AccountID
-- rows: 1
-- Each row refers to an account version whose dates, both included, cover the row's day.
SELECT (SELECT count(*) FROM FactCashBalances) AS Expected, count(*) AS Actual
FROM DimAccount AS d
JOIN DatedCashBalances AS f ON f.SK_AccountID = d.SK_AccountID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedCashBalances AS f
WHERE NOT EXISTS (
    FROM DimAccount AS d
    WHERE f.SK_AccountID = d.SK_AccountID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 126: FactCashBalances SK_DateID
-- rows: batches
-- Each row lies within the days of its batch.
-- offenders:
SELECT f.*
FROM BatchDays AS b
JOIN DatedCashBalances AS f ON f.BatchID = b.Batch AND f.DateValue NOT BETWEEN b.FirstDay AND b.LastDay;
