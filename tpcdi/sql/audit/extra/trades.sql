-- check 28: DimTrade control total
-- rows: batches
-- The trades that each batch completes have the count and hash total of those in its Trade.txt.
WITH Totals AS (
    SELECT
        BatchID,
        count(*) AS Records,
        sum(TradeID + 2 * Quantity + 3 * BidPrice + 4 * TradePrice + 5 * Fee + 6 * Commission + 7 * Tax)
            AS Amount
    FROM DimTrade
    WHERE Status = 'Completed'
    GROUP BY BatchID
)
SELECT
    b.Batch,
    control_total(s.Records, s.Amount) AS Expected,
    control_total(coalesce(t.Records, 0), t.Amount) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Completed trades'
LEFT JOIN Totals AS t ON t.BatchID = b.Batch;

-- check 29: DimTrade missing values
-- rows: 1
-- Exactly the completed and canceled trades have a close date and time, and exactly the completed ones have a
-- price, fee, commission and tax. The standard checks let a NULL pass.
SELECT 0 AS Expected, count(*) AS Actual
FROM DimTrade
WHERE (SK_CloseDateID IS NOT NULL) <> (Status IN ('Completed', 'Canceled'))
    OR (SK_CloseTimeID IS NOT NULL) <> (Status IN ('Completed', 'Canceled'))
    OR (TradePrice IS NOT NULL) <> (Status = 'Completed')
    OR (Fee IS NOT NULL) <> (Status = 'Completed')
    OR (Commission IS NOT NULL) <> (Status = 'Completed')
    OR (Tax IS NOT NULL) <> (Status = 'Completed');

-- check 30: FactHoldings control total
-- rows: batches
-- Each batch's trade ids and quantities held have the count and hash total of its HoldingHistory.txt.
WITH Totals AS (
    SELECT
        BatchID,
        count(*) AS Records,
        sum(TradeID + 2 * CurrentTradeID + 3 * CurrentHolding) AS Amount
    FROM FactHoldings
    GROUP BY BatchID
)
SELECT
    b.Batch,
    control_total(s.Records, s.Amount) AS Expected,
    control_total(coalesce(t.Records, 0), t.Amount) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Holdings'
LEFT JOIN Totals AS t ON t.BatchID = b.Batch;

-- check 31: FactHoldings price and keys
-- rows: 1
-- Each row has the price, customer, account, security and company of its current trade.
SELECT (SELECT count(*) FROM FactHoldings) AS Expected, count(*) AS Actual
FROM DimTrade AS t
JOIN FactHoldings AS f ON f.CurrentTradeID = t.TradeID
WHERE f.CurrentPrice = t.TradePrice
    AND f.SK_CustomerID = t.SK_CustomerID
    AND f.SK_AccountID = t.SK_AccountID
    AND f.SK_SecurityID = t.SK_SecurityID
    AND f.SK_CompanyID = t.SK_CompanyID;
