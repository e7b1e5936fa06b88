-- check 89: DimTrade row count
-- rows: batches
-- After each batch there is one row for each trade created so far.
SELECT b.Batch, sum(b.T_NEW) OVER (ORDER BY b.Batch) AS Expected, v.RowCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'DimTrade';

-- check 90: DimTrade canceled trades
-- rows: 1
-- As many trades are canceled as the answer key says.
SELECT (SELECT sum(Value) FROM Audit WHERE Attribute = 'T_CanceledTrades') AS Expected, count(*) AS Actual
FROM DimTrade
WHERE Status = 'Canceled';

-- check 91: DimTrade commission alerts
-- rows: 1
-- There is one alert for each commission above the trade's value. The attribute is spelled as in the key.
SELECT (SELECT sum(Value) FROM Audit WHERE Attribute = 'T_InvalidCommision') AS Expected, count(*) AS Actual
FROM Alerts
WHERE MessageText = 'Invalid trade commission';

-- check 92: DimTrade charge alerts
-- rows: 1
-- There is one alert for each fee above the trade's value.
SELECT (SELECT sum(Value) FROM Audit WHERE Attribute = 'T_InvalidCharge') AS Expected, count(*) AS Actual
FROM Alerts
WHERE MessageText = 'Invalid trade fee';

-- check 93: DimTrade batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DimTrade;

-- check 94: DimTrade distinct keys
-- rows: 1
-- No two rows share a TradeID.
SELECT count(*) AS Expected, count(DISTINCT TradeID) AS Actual FROM DimTrade;
-- offenders:
SELECT * FROM DimTrade WHERE count(*) OVER (PARTITION BY TradeID) > 1;

-- check 95: DimTrade SK_BrokerID
-- rows: 1
-- Each row refers to a broker version whose dates, both included, cover the day of creation.
SELECT (SELECT count(*) FROM DimTrade) AS Expected, count(*) AS Actual
FROM DimBroker AS d
JOIN DatedTrades AS f ON f.SK_BrokerID = d.SK_BrokerID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedTrades AS f
WHERE NOT EXISTS (
    FROM DimBroker AS d
    WHERE f.SK_BrokerID = d.SK_BrokerID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 96: DimTrade SK_CompanyID
-- rows: 1
-- Each row refers to a company version whose dates, both included, cover the day of creation.
SELECT (SELECT count(*) FROM DimTrade) AS Expected, count(*) AS Actual
FROM DimCompany AS d
JOIN DatedTrades AS f ON f.SK_CompanyID = d.SK_CompanyID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedTrades AS f
WHERE NOT EXISTS (
    FROM DimCompany AS d
    WHERE f.SK_CompanyID = d.SK_CompanyID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 97: DimTrade SK_SecurityID
-- rows: 1
-- Each row refers to a security version whose dates, both included, cover the day of creation.
SELECT (SELECT count(*) FROM DimTrade) AS Expected, count(*) AS Actual
FROM DimSecurity AS d
JOIN DatedTrades AS f ON f.SK_SecurityID = d.SK_SecurityID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedTrades AS f
WHERE NOT EXISTS (
    FROM DimSecurity AS d
    WHERE f.SK_SecurityID = d.SK_SecurityID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 98: DimTrade SK_CustomerID
-- rows: 1
-- Each row refers to a customer version whose dates, both included, cover the day of creation.
SELECT (SELECT count(*) FROM DimTrade) AS Expected, count(*) AS Actual
FROM DimCustomer AS d
JOIN DatedTrades AS f ON f.SK_CustomerID = d.SK_CustomerID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedTrades AS f
WHERE NOT EXISTS (
    FROM DimCustomer AS d
    WHERE f.SK_CustomerID = d.SK_CustomerID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 99: DimTrade SK_AccountID
-- rows: 1
-- Each row refers to an account version whose dates, both included, cover the day of creation.
SELECT (SELECT count(*) FROM DimTrade) AS Expected, count(*) AS Actual
FROM DimAccount AS d
JOIN DatedTrades AS f ON f.SK_AccountID = d.SK_AccountID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedTrades AS f
WHERE NOT EXISTS (
    FROM DimAccount AS d
    WHERE f.SK_AccountID = d.SK_AccountID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 100: DimTrade date check
-- rows: batches
-- A closed trade closed within the days of its batch, and not before it was created. An open trade was
-- created within those days, or earlier if it is a limit order.
-- offenders:
WITH Trades AS (
    SELECT
        t.TradeID, t.SK_CreateDateID, t.SK_CloseDateID, t.BatchID,
        d.DateValue AS LastEventOn,
        t.SK_CloseDateID < t.SK_CreateDateID AS IsReversed,
        t.SK_CloseDateID IS NULL AND t.Type LIKE 'Limit%' AS IsWaiting
    FROM DimDate AS d
    RIGHT JOIN DimTrade AS t ON coalesce(t.SK_CloseDateID, t.SK_CreateDateID) = d.SK_DateID
),
Periods AS (
    SELECT Batch, FirstDay, LastDay, first_value(FirstDay) OVER (ORDER BY Batch) AS FirstDayOfAll
    FROM BatchDays
)
SELECT t.*
FROM Periods AS b
JOIN Trades AS t ON t.BatchID = b.Batch AND (
    t.IsReversed
    OR t.LastEventOn < CASE WHEN t.IsWaiting THEN b.FirstDayOfAll ELSE b.FirstDay END
    OR t.LastEventOn > b.LastDay
);

-- check 101: DimTrade Status
-- rows: 1
-- Status is Canceled, Pending, Submitted, Active or Completed.
-- offenders:
SELECT *
FROM DimTrade
WHERE Status NOT IN ('Canceled', 'Pending', 'Submitted', 'Active', 'Completed');

-- check 102: DimTrade Type
-- rows: 1
-- Type is Market Buy, Market Sell, Stop Loss, Limit Sell or Limit Buy.
-- offenders:
SELECT *
FROM DimTrade
WHERE Type NOT IN ('Market Buy', 'Market Sell', 'Stop Loss', 'Limit Sell', 'Limit Buy');
