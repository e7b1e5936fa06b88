-- The standard checks accept a version on the day it ends, test each key apart from the others, and let a
-- date key that DimDate lacks pass. These do not.

-- check 238: DimTrade versions in force
-- rows: 1
-- Each trade refers to the account and security versions in force on the day of its creation, and to their
-- customer, broker and company.
-- offenders:
SELECT f.*
FROM DatedTrades AS f
LEFT JOIN DimAccount AS a ON a.SK_AccountID = f.SK_AccountID
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
WHERE (
    in_force(a.EffectiveDate, a.EndDate, f.DateValue)
    AND in_force(s.EffectiveDate, s.EndDate, f.DateValue)
    AND f.SK_CustomerID = a.SK_CustomerID
    AND f.SK_BrokerID = a.SK_BrokerID
    AND f.SK_CompanyID = s.SK_CompanyID
) IS NOT TRUE;

-- check 239: FactCashBalances versions in force
-- rows: 1
-- Each balance refers to the account version in force on its day, and to that version's customer.
-- offenders:
SELECT f.*
FROM DatedCashBalances AS f
LEFT JOIN DimAccount AS a ON a.SK_AccountID = f.SK_AccountID
WHERE (
    in_force(a.EffectiveDate, a.EndDate, f.DateValue)
    AND f.SK_CustomerID = a.SK_CustomerID
) IS NOT TRUE;

-- check 240: FactMarketHistory versions in force
-- rows: 1
-- Each row refers to the security version in force on its day, or in an update to the current one, and to
-- that version's company.
-- offenders:
SELECT f.*
FROM DatedMarketHistory AS f
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
WHERE (
    CASE WHEN f.BatchID = 1 THEN in_force(s.EffectiveDate, s.EndDate, f.DateValue) ELSE s.IsCurrent END
    AND f.SK_CompanyID = s.SK_CompanyID
) IS NOT TRUE;

-- check 241: FactWatches versions in force
-- rows: 1
-- Each watch refers to the customer and security versions in force on the day it was placed.
-- offenders:
SELECT f.*
FROM DatedWatches AS f
LEFT JOIN DimCustomer AS c ON c.SK_CustomerID = f.SK_CustomerID
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
WHERE (
    in_force(c.EffectiveDate, c.EndDate, f.DateValue)
    AND in_force(s.EffectiveDate, s.EndDate, f.DateValue)
) IS NOT TRUE;

-- check 242: Date and time keys
-- rows: 2
-- DimDate and DimTime hold the keys that no other check follows: a trade's times and close date, a watch's
-- removal date and a prospect's record date.
WITH Dates AS (
    SELECT SK_CloseDateID AS DateKey FROM DimTrade
    UNION SELECT SK_DateID_DateRemoved FROM FactWatches
    UNION SELECT SK_RecordDateID FROM Prospect
),
Times AS (
    SELECT SK_CreateTimeID AS TimeKey FROM DimTrade
    UNION SELECT SK_CloseTimeID FROM DimTrade
)
SELECT 'DimDate' AS Subject, count(k.DateKey) AS Expected, count(d.SK_DateID) AS Actual
FROM Dates AS k
LEFT JOIN DimDate AS d ON d.SK_DateID = k.DateKey
UNION ALL
SELECT 'DimTime' AS Subject, count(k.TimeKey) AS Expected, count(t.SK_TimeID) AS Actual
FROM Times AS k
LEFT JOIN DimTime AS t ON t.SK_TimeID = k.TimeKey;
