-- check 115: FactHoldings row count
-- rows: batches
-- Each batch adds one row for each HoldingHistory record.
SELECT b.Batch, b.HH_RECORDS AS Expected, v.RowCount - v.PreviousCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'FactHoldings';

-- check 116: FactHoldings batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM FactHoldings;

-- check 117: FactHoldings SK_CustomerID
-- rows: 1
-- Each row refers to a customer version that starts no later than the row's day.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimCustomer AS d
JOIN DatedHoldings AS f ON f.SK_CustomerID = d.SK_CustomerID
WHERE f.DateValue >= d.EffectiveDate;
-- offenders:
SELECT *
FROM DatedHoldings AS f
WHERE NOT EXISTS (
    FROM DimCustomer AS d
    WHERE f.SK_CustomerID = d.SK_CustomerID
        AND f.DateValue >= d.EffectiveDate
);

-- check 118: FactHoldings SK_AccountID
-- rows: 1
-- Each row refers to an account version that starts no later than the row's day.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimAccount AS d
JOIN DatedHoldings AS f ON f.SK_AccountID = d.SK_AccountID
WHERE f.DateValue >= d.EffectiveDate;
-- offenders:
SELECT *
FROM DatedHoldings AS f
WHERE NOT EXISTS (
    FROM DimAccount AS d
    WHERE f.SK_AccountID = d.SK_AccountID
        AND f.DateValue >= d.EffectiveDate
);

-- check 119: FactHoldings SK_CompanyID
-- rows: 1
-- Each row refers to a company version that starts no later than the row's day.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimCompany AS d
JOIN DatedHoldings AS f ON f.SK_CompanyID = d.SK_CompanyID
WHERE f.DateValue >= d.EffectiveDate;
-- offenders:
SELECT *
FROM DatedHoldings AS f
WHERE NOT EXISTS (
    FROM DimCompany AS d
    WHERE f.SK_CompanyID = d.SK_CompanyID
        AND f.DateValue >= d.EffectiveDate
);

-- check 120: FactHoldings SK_SecurityID
-- rows: 1
-- Each row refers to a security version that starts no later than the row's day.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimSecurity AS d
JOIN DatedHoldings AS f ON f.SK_SecurityID = d.SK_SecurityID
WHERE f.DateValue >= d.EffectiveDate;
-- offenders:
SELECT *
FROM DatedHoldings AS f
WHERE NOT EXISTS (
    FROM DimSecurity AS d
    WHERE f.SK_SecurityID = d.SK_SecurityID
        AND f.DateValue >= d.EffectiveDate
);

-- check 121: FactHoldings CurrentTradeID
-- rows: 1
-- Each row refers to a trade that closed at the row's date and time.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimTrade AS t
JOIN FactHoldings AS f
    ON f.CurrentTradeID = t.TradeID AND f.SK_DateID = t.SK_CloseDateID AND f.SK_TimeID = t.SK_CloseTimeID;
-- offenders:
SELECT *
FROM FactHoldings AS f
WHERE NOT EXISTS (
    FROM DimTrade AS t
    WHERE f.CurrentTradeID = t.TradeID AND f.SK_DateID = t.SK_CloseDateID AND f.SK_TimeID = t.SK_CloseTimeID
);

-- check 122: FactHoldings SK_DateID
-- rows: batches
-- Each row lies within the days of its batch.
-- offenders:
SELECT f.*
FROM BatchDays AS b
JOIN DatedHoldings AS f ON f.BatchID = b.Batch AND f.DateValue NOT BETWEEN b.FirstDay AND b.LastDay;
