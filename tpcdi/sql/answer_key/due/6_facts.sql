CREATE TEMPORARY VIEW DueDimTrade AS
WITH Steps AS (
    SELECT
        TH_T_ID,
        min(TH_DTS)                                                    AS First,
        max(CASE WHEN TH_ST_ID = 'PNDG' THEN TH_DTS END)               AS LimitCreated,
        max(CASE WHEN TH_ST_ID IN ('PNDG', 'SBMT') THEN TH_DTS END)    AS MarketCreated,
        max(CASE WHEN TH_ST_ID IN ('CMPT', 'CNCL') THEN TH_DTS END)    AS Closed
    FROM TradeHistoryFile
    GROUP BY TH_T_ID
),
Historical AS (
    SELECT
        1 AS Batch, 0 AS Turn, t.*, Closed,
        coalesce(
            CASE WHEN T_TT_ID IN ('TMB', 'TMS') THEN MarketCreated ELSE LimitCreated END, First
        ) AS Created
    FROM TradeFile AS t
    LEFT JOIN Steps ON TH_T_ID = T_ID
),
-- A trade keeps its creation, account and security from the last row of its first batch.
Updated AS (
    SELECT * REPLACE (
        min(Created) OVER Trade                                      AS Created,
        max(Closed) OVER Trade                                       AS Closed,
        first_value(T_CA_ID) OVER (Trade ORDER BY Batch, Turn DESC)  AS T_CA_ID,
        first_value(T_S_SYMB) OVER (Trade ORDER BY Batch, Turn DESC) AS T_S_SYMB
    )
    FROM (
        FROM Historical WHERE T_ID IN (SELECT T_ID FROM LaterTrade)
        UNION ALL BY NAME
        SELECT
            * EXCLUDE (BatchDay, CDC_FLAG, CDC_DSN),
            CASE WHEN T_ST_ID IN ('CMPT', 'CNCL') THEN T_DTS END AS Closed,
            CASE WHEN CDC_FLAG = 'I' THEN T_DTS END              AS Created
        FROM LaterTrade
    )
    WINDOW Trade AS (PARTITION BY T_ID)
    QUALIFY row_number() OVER (Trade ORDER BY Batch DESC, Turn DESC) = 1
)
SELECT
    T_ID              AS TradeID,
    date_key(Created) AS SK_CreateDateID,
    time_key(Created) AS SK_CreateTimeID,
    date_key(Closed)  AS SK_CloseDateID,
    time_key(Closed)  AS SK_CloseTimeID,
    ST_NAME           AS Status,
    TT_NAME           AS Type,
    T_IS_CASH         AS CashFlag,
    T_S_SYMB          AS Symbol,
    T_QTY             AS Quantity,
    T_BID_PRICE       AS BidPrice,
    T_CA_ID           AS AccountID,
    T_EXEC_NAME       AS ExecutedBy,
    T_TRADE_PRICE     AS TradePrice,
    T_CHRG            AS Fee,
    T_COMM            AS Commission,
    T_TAX             AS Tax,
    Batch             AS BatchID
FROM (
    FROM Historical AS h WHERE NOT EXISTS (FROM LaterTrade AS l WHERE l.T_ID = h.T_ID)
    UNION ALL
    FROM Updated
)
JOIN StatusTypeFile ON ST_ID = T_ST_ID
JOIN TradeTypeFile ON TT_ID = T_TT_ID;

CREATE TEMPORARY VIEW DueFactHoldings (CurrentTradeID, TradeID, CurrentHolding, BatchID) AS
SELECT HH_T_ID, HH_H_T_ID, HH_AFTER_QTY, 1 FROM HoldingHistoryFile
UNION ALL
SELECT HH_T_ID, HH_H_T_ID, HH_AFTER_QTY, Batch FROM LaterHoldingHistory;

CREATE TEMPORARY VIEW DueFactMarketHistory (
    Symbol, SK_DateID, ClosePrice, DayHigh, DayLow, Volume, BatchID
) AS
SELECT DM_S_SYMB, date_key(DM_DATE), DM_CLOSE, DM_HIGH, DM_LOW, DM_VOL, 1 FROM DailyMarketFile
UNION ALL
SELECT DM_S_SYMB, date_key(DM_DATE), DM_CLOSE, DM_HIGH, DM_LOW, DM_VOL, Batch FROM LaterDailyMarket;

CREATE TEMPORARY VIEW DueFactCashBalances AS
SELECT
    CT_CA_ID                                                   AS AccountID,
    date_key(Day)                                              AS SK_DateID,
    sum(sum(CT_AMT)) OVER (PARTITION BY CT_CA_ID ORDER BY Day) AS Cash,
    Batch                                                      AS BatchID
FROM (
    SELECT CT_CA_ID, day_of(CT_DTS) AS Day, CT_AMT, 1 AS Batch FROM CashTransactionFile
    UNION ALL
    SELECT CT_CA_ID, BatchDay, CT_AMT, Batch FROM LaterCashTransaction
)
GROUP BY CT_CA_ID, Day, Batch;

-- Going back in time, the cancellation that was met last is the one that ends a watch.
CREATE TEMPORARY VIEW DueFactWatches AS
WITH Events (CustomerID, Symbol, DateKey, IsCancel, Batch, Turn) AS (
    SELECT W_C_ID, W_S_SYMB, date_key(W_DTS), W_ACTION = 'CNCL', 1, CAST(W_DTS AS BIGINT)
    FROM WatchHistoryFile
    UNION ALL
    SELECT W_C_ID, W_S_SYMB, date_key(W_DTS), W_ACTION = 'CNCL', Batch, CDC_DSN
    FROM LaterWatchHistory
),
WithEnds AS (
    SELECT
        *,
        last_value(CASE WHEN IsCancel THEN DateKey END) IGNORE NULLS OVER Back AS EndKey,
        last_value(CASE WHEN IsCancel THEN Batch END) IGNORE NULLS OVER Back   AS EndBatch
    FROM Events
    WINDOW Back AS (
        PARTITION BY CustomerID, Symbol ORDER BY Batch DESC, Turn DESC, IsCancel DESC ROWS UNBOUNDED PRECEDING
    )
)
SELECT
    CustomerID, Symbol,
    DateKey                   AS SK_DateID_DatePlaced,
    EndKey                    AS SK_DateID_DateRemoved,
    coalesce(EndBatch, Batch) AS BatchID
FROM WithEnds
WHERE NOT IsCancel;
