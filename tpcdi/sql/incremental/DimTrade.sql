CREATE TEMPORARY TABLE TradeRecords AS SELECT * FROM TradeFile;

-- Each trade's last row, with the keys that it would get as a new trade.
CREATE TEMPORARY TABLE TradeChanges AS
WITH Moments AS (
    SELECT
        T_ID                                                  AS TradeID,
        min(T_DTS) FILTER (WHERE CDC_FLAG = 'I')              AS CreatedAt,
        max(T_DTS) FILTER (WHERE T_ST_ID IN ('CMPT', 'CNCL')) AS ClosedAt
    FROM TradeRecords
    GROUP BY T_ID
),
LastRows AS (
    SELECT *
    FROM TradeRecords
    WHERE row_number() OVER (PARTITION BY T_ID ORDER BY CDC_DSN DESC, place_in($Trade) DESC) = 1
)
SELECT
    t.*,
    CreatedAt,
    found_if_given(create_date.SK_DateID, 'DimDate', 'T_DTS', CreatedAt) AS SK_CreateDateID,
    found_if_given(create_time.SK_TimeID, 'DimTime', 'T_DTS', CreatedAt) AS SK_CreateTimeID,
    found_if_given(close_date.SK_DateID, 'DimDate', 'T_DTS', ClosedAt)   AS SK_CloseDateID,
    found_if_given(close_time.SK_TimeID, 'DimTime', 'T_DTS', ClosedAt)   AS SK_CloseTimeID,
    found(ST_NAME, 'StatusType', 'T_ST_ID', T_ST_ID)                     AS Status,
    found(TT_NAME, 'TradeType', 'T_TT_ID', T_TT_ID)                      AS Type,
    s.SK_SecurityID, s.SK_CompanyID,
    a.SK_AccountID, a.SK_CustomerID, a.SK_BrokerID
FROM LastRows AS t
JOIN Moments ON TradeID = T_ID
LEFT JOIN DimSecurity AS s ON s.Symbol = T_S_SYMB AND s.IsCurrent
LEFT JOIN DimAccount AS a ON a.AccountID = T_CA_ID AND a.IsCurrent
LEFT JOIN StatusType ON ST_ID = T_ST_ID
LEFT JOIN TradeType ON TT_ID = T_TT_ID
LEFT JOIN DimDate AS create_date ON create_date.DateValue = date_of(CreatedAt)
LEFT JOIN DimTime AS create_time ON create_time.TimeValue = time_of(CreatedAt)
LEFT JOIN DimDate AS close_date ON close_date.DateValue = date_of(ClosedAt)
LEFT JOIN DimTime AS close_time ON close_time.TimeValue = time_of(ClosedAt);

MERGE INTO DimTrade AS t
USING TradeChanges AS c ON t.TradeID = c.T_ID
WHEN MATCHED THEN UPDATE SET
    SK_CloseDateID = coalesce(c.SK_CloseDateID, t.SK_CloseDateID),
    SK_CloseTimeID = coalesce(c.SK_CloseTimeID, t.SK_CloseTimeID),
    Status = c.Status,
    Type = c.Type,
    CashFlag = T_IS_CASH,
    Quantity = T_QTY,
    BidPrice = T_BID_PRICE,
    ExecutedBy = T_EXEC_NAME,
    TradePrice = T_TRADE_PRICE,
    Fee = T_CHRG,
    Commission = T_COMM,
    Tax = T_TAX,
    BatchID = $batch
WHEN NOT MATCHED THEN INSERT VALUES (
    -- Only a trade with an I row has a time of creation.
    found(CASE WHEN CreatedAt IS NOT NULL THEN T_ID END, 'DimTrade', 'the update of T_ID', T_ID),
    SK_BrokerID,
    SK_CreateDateID, SK_CreateTimeID,
    SK_CloseDateID, SK_CloseTimeID,
    Status, Type, T_IS_CASH,
    found(SK_SecurityID, 'DimSecurity', 'T_S_SYMB', T_S_SYMB), SK_CompanyID,
    T_QTY, T_BID_PRICE,
    SK_CustomerID, found(SK_AccountID, 'DimAccount', 'T_CA_ID', T_CA_ID),
    T_EXEC_NAME, T_TRADE_PRICE, T_CHRG, T_COMM, T_TAX,
    $batch
);
