-- The alerts and status rows, but for those about earnings, which a check of their own derives.
CREATE TEMPORARY VIEW DueDImessages (BatchID, MessageSource, MessageText, MessageType, MessageData) AS
WITH People AS (
    SELECT 1 AS Batch, $batch_date AS BatchDay, C_ID, C_TIER, C_DOB, ActionType = 'NEW' AS NeedsTier
    FROM Actions
    WHERE ActionType IN ('NEW', 'UPDCUST') AND (AccountNumber > 1) IS NOT TRUE
    UNION ALL
    SELECT Batch, BatchDay, C_ID, C_TIER, C_DOB, true FROM LaterCustomer
),
Trades AS (
    SELECT 1 AS Batch, T_ID, T_COMM, T_CHRG, T_TRADE_PRICE * T_QTY AS Worth FROM TradeFile
    UNION ALL
    SELECT Batch, T_ID, T_COMM, T_CHRG, T_TRADE_PRICE * T_QTY FROM LaterTrade
),
ProspectCounts AS (
    SELECT
        BatchID,
        count(Batch)                      AS Listed,
        count(*) FILTER (WHERE IsNew)     AS Inserted,
        count(*) FILTER (WHERE IsChanged) AS Updated
    FROM LoadedBatches
    LEFT JOIN ListingSpans ON Batch = BatchID
    GROUP BY BatchID
)
SELECT 1, 'DimCompany', 'Invalid SPRating', 'Alert', concat('CO_ID = ', CIK, ', CO_SP_RATE = ', SPrating)
FROM CompanyLines
WHERE NOT IsRated
UNION ALL
SELECT Batch, 'DimCustomer', 'Invalid customer tier', 'Alert', concat('C_ID = ', C_ID, ', C_TIER = ', C_TIER)
FROM People
WHERE NeedsTier AND (C_TIER BETWEEN 1 AND 3) IS NOT TRUE
UNION ALL
SELECT Batch, 'DimCustomer', 'DOB out of range', 'Alert', concat('C_ID = ', C_ID, ', C_DOB = ', C_DOB)
FROM People
WHERE C_DOB NOT BETWEEN BatchDay - INTERVAL '100 years' AND BatchDay
UNION ALL
SELECT Batch, 'DimTrade', 'Invalid trade commission', 'Alert', concat('T_ID = ', T_ID, ', T_COMM = ', T_COMM)
FROM Trades
WHERE T_COMM > Worth
UNION ALL
SELECT Batch, 'DimTrade', 'Invalid trade fee', 'Alert', concat('T_ID = ', T_ID, ', T_CHRG = ', T_CHRG)
FROM Trades
WHERE T_CHRG > Worth
UNION ALL
SELECT BatchID, 'Prospect', 'Source rows', 'Status', concat(Listed) FROM ProspectCounts WHERE BatchID > 1
UNION ALL
SELECT BatchID, 'Prospect', 'Inserted rows', 'Status', concat(Inserted) FROM ProspectCounts
UNION ALL
SELECT BatchID, 'Prospect', 'Updated rows', 'Status', concat(Updated) FROM ProspectCounts WHERE BatchID > 1;
