CREATE TEMPORARY MACRO time_key(value, table_name, moment) AS
    found_if_given(
        value, table_name, by_phase('this trade in TradeHistory.txt, whose TH_DTS is', 'T_DTS'), moment
    );

-- An update keeps its trade's keys, so it needs none.
CREATE TEMPORARY MACRO first_key(value, table_name, field, key) AS
    coalesce(value, CASE WHEN FirstDay IS NOT NULL THEN missing_on(table_name, field, key, FirstDay) END);

-- The columns of DimTrade, and then the place of the source row.
CREATE TEMPORARY VIEW KeyedTrades AS
SELECT
    T_ID                                                            AS TradeID,
    a.SK_BrokerID,
    time_key(create_date.SK_DateID, 'DimDate', CreatedAt)           AS SK_CreateDateID,
    time_key(create_time.SK_TimeID, 'DimTime', CreatedAt)           AS SK_CreateTimeID,
    time_key(close_date.SK_DateID, 'DimDate', ClosedAt)             AS SK_CloseDateID,
    time_key(close_time.SK_TimeID, 'DimTime', ClosedAt)             AS SK_CloseTimeID,
    found(ST_NAME, 'StatusType', 'T_ST_ID', T_ST_ID)                AS Status,
    found(TT_NAME, 'TradeType', 'T_TT_ID', T_TT_ID)                 AS Type,
    T_IS_CASH                                                       AS CashFlag,
    first_key(s.SK_SecurityID, 'DimSecurity', 'T_S_SYMB', T_S_SYMB) AS SK_SecurityID,
    s.SK_CompanyID, T_QTY AS Quantity, T_BID_PRICE AS BidPrice, a.SK_CustomerID,
    first_key(a.SK_AccountID, 'DimAccount', 'T_CA_ID', T_CA_ID)     AS SK_AccountID,
    T_EXEC_NAME AS ExecutedBy, T_TRADE_PRICE AS TradePrice, T_CHRG AS Fee, T_COMM AS Commission, T_TAX AS Tax,
    $batch AS BatchID, filename, line
FROM Trades
LEFT JOIN Securities FOR VALID_TIME AS OF key_day(FirstDay) AS s ON s.Symbol = T_S_SYMB
LEFT JOIN Accounts FOR VALID_TIME AS OF key_day(FirstDay) AS a ON a.AccountID = T_CA_ID
LEFT JOIN StatusType ON ST_ID = T_ST_ID
LEFT JOIN TradeType ON TT_ID = T_TT_ID
LEFT JOIN DimDate AS create_date ON create_date.DateValue = date_of(CreatedAt)
LEFT JOIN DimTime AS create_time ON create_time.TimeValue = time_of(CreatedAt)
LEFT JOIN DimDate AS close_date ON close_date.DateValue = date_of(ClosedAt)
LEFT JOIN DimTime AS close_time ON close_time.TimeValue = time_of(ClosedAt);
