CREATE TEMPORARY MACRO history_key(value, table_name, moment) AS
    found_if_given(value, table_name, 'this trade in TradeHistory.txt, whose TH_DTS is', moment);

INSERT INTO DimTrade
WITH Moments AS (
    SELECT
        TH_T_ID,
        min(TH_DTS)                                             AS FirstAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID = 'PNDG')            AS PendingAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID = 'SBMT')            AS SubmittedAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID IN ('CMPT', 'CNCL')) AS ClosedAt
    FROM TradeHistoryFile
    GROUP BY TH_T_ID
),
Trades AS (
    SELECT
        t.*,
        -- A market order is created when it is submitted.
        coalesce(
            greatest(PendingAt, CASE WHEN T_TT_ID IN ('TMB', 'TMS') THEN SubmittedAt END), FirstAt
        ) AS CreatedAt,
        ClosedAt,
        found(date_of(FirstAt), 'TradeHistory.txt', 'T_ID', T_ID) AS FirstDay
    FROM TradeFile AS t
    LEFT JOIN Moments ON TH_T_ID = T_ID
)
SELECT
    T_ID                                                                      AS TradeID,
    a.SK_BrokerID,
    history_key(create_date.SK_DateID, 'DimDate', CreatedAt)                  AS SK_CreateDateID,
    history_key(create_time.SK_TimeID, 'DimTime', CreatedAt)                  AS SK_CreateTimeID,
    history_key(close_date.SK_DateID, 'DimDate', ClosedAt)                    AS SK_CloseDateID,
    history_key(close_time.SK_TimeID, 'DimTime', ClosedAt)                    AS SK_CloseTimeID,
    found(ST_NAME, 'StatusType', 'T_ST_ID', T_ST_ID)                          AS Status,
    found(TT_NAME, 'TradeType', 'T_TT_ID', T_TT_ID)                           AS Type,
    T_IS_CASH                                                                 AS CashFlag,
    found_on(s.SK_SecurityID, 'DimSecurity', 'T_S_SYMB', T_S_SYMB, FirstDay)  AS SK_SecurityID,
    s.SK_CompanyID,
    T_QTY                                                                     AS Quantity,
    T_BID_PRICE                                                               AS BidPrice,
    a.SK_CustomerID,
    found_on(a.SK_AccountID, 'DimAccount', 'T_CA_ID', T_CA_ID, FirstDay)      AS SK_AccountID,
    T_EXEC_NAME                                                               AS ExecutedBy,
    T_TRADE_PRICE                                                             AS TradePrice,
    T_CHRG                                                                    AS Fee,
    T_COMM                                                                    AS Commission,
    T_TAX                                                                     AS Tax,
    $batch                                                                    AS BatchID
FROM Trades
LEFT JOIN DimSecurity AS s ON s.Symbol = T_S_SYMB AND in_force(s.EffectiveDate, s.EndDate, FirstDay)
LEFT JOIN DimAccount AS a ON a.AccountID = T_CA_ID AND in_force(a.EffectiveDate, a.EndDate, FirstDay)
LEFT JOIN StatusType ON ST_ID = T_ST_ID
LEFT JOIN TradeType ON TT_ID = T_TT_ID
LEFT JOIN DimDate AS create_date ON create_date.DateValue = date_of(CreatedAt)
LEFT JOIN DimTime AS create_time ON create_time.TimeValue = time_of(CreatedAt)
LEFT JOIN DimDate AS close_date ON close_date.DateValue = date_of(ClosedAt)
LEFT JOIN DimTime AS close_time ON close_time.TimeValue = time_of(ClosedAt);

-- This file has one row for each trade, so the alerts can read the table in its place.
CREATE TEMPORARY VIEW TradeRecords AS
SELECT TradeID AS T_ID, Quantity AS T_QTY, TradePrice AS T_TRADE_PRICE, Fee AS T_CHRG, Commission AS T_COMM
FROM DimTrade;
