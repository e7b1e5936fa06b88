-- check 236: DimTrade missing values
-- rows: 1
-- Exactly the completed and canceled trades have a close date and time, and exactly the completed ones have a
-- price, fee, commission and tax. The standard checks let a NULL pass.
-- offenders:
SELECT *
FROM DimTrade
WHERE (SK_CloseDateID IS NOT NULL) <> (Status IN ('Completed', 'Canceled'))
    OR (SK_CloseTimeID IS NOT NULL) <> (Status IN ('Completed', 'Canceled'))
    OR (TradePrice IS NOT NULL) <> (Status = 'Completed')
    OR (Fee IS NOT NULL) <> (Status = 'Completed')
    OR (Commission IS NOT NULL) <> (Status = 'Completed')
    OR (Tax IS NOT NULL) <> (Status = 'Completed');

-- check 237: FactHoldings price and keys
-- rows: 1
-- Each row has the price, customer, account, security and company of its current trade.
-- offenders:
SELECT *
FROM FactHoldings AS f
WHERE NOT EXISTS (
    FROM DimTrade AS t
    WHERE f.CurrentTradeID = t.TradeID
        AND f.CurrentPrice = t.TradePrice
        AND f.SK_CustomerID = t.SK_CustomerID
        AND f.SK_AccountID = t.SK_AccountID
        AND f.SK_SecurityID = t.SK_SecurityID
        AND f.SK_CompanyID = t.SK_CompanyID
);
