INSERT INTO FactHoldings
SELECT
    HH_H_T_ID                                                                  AS TradeID,
    found(t.TradeID, 'DimTrade', 'HH_T_ID', HH_T_ID)                           AS CurrentTradeID,
    t.SK_CustomerID,
    t.SK_AccountID,
    t.SK_SecurityID,
    t.SK_CompanyID,
    found(t.SK_CloseDateID, 'DimTrade', 'a closed trade with HH_T_ID', HH_T_ID) AS SK_DateID,
    t.SK_CloseTimeID                                                           AS SK_TimeID,
    t.TradePrice                                                               AS CurrentPrice,
    HH_AFTER_QTY                                                               AS CurrentHolding,
    $batch                                                                     AS BatchID
FROM HoldingHistoryFile
LEFT JOIN DimTrade AS t ON t.TradeID = HH_T_ID;
