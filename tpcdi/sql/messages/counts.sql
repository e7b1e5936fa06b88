-- The counts that the validation and the visibility queries log.

CREATE TEMPORARY VIEW RowCounts (MessageSource, MessageText, Figure) AS
SELECT 'DimAccount', 'Row count', count(*) FROM DimAccount
UNION ALL SELECT 'DimBroker', 'Row count', count(*) FROM DimBroker
UNION ALL SELECT 'DimCompany', 'Row count', count(*) FROM DimCompany
UNION ALL SELECT 'DimCustomer', 'Row count', count(*) FROM DimCustomer
UNION ALL SELECT 'DimDate', 'Row count', count(*) FROM DimDate
UNION ALL SELECT 'DimSecurity', 'Row count', count(*) FROM DimSecurity
UNION ALL SELECT 'DimTime', 'Row count', count(*) FROM DimTime
UNION ALL SELECT 'DimTrade', 'Row count', count(*) FROM DimTrade
UNION ALL SELECT 'FactCashBalances', 'Row count', count(*) FROM FactCashBalances
UNION ALL SELECT 'FactHoldings', 'Row count', count(*) FROM FactHoldings
UNION ALL SELECT 'FactMarketHistory', 'Row count', count(*) FROM FactMarketHistory
UNION ALL SELECT 'FactWatches', 'Row count', count(*) FROM FactWatches
UNION ALL SELECT 'Financial', 'Row count', count(*) FROM Financial
UNION ALL SELECT 'Industry', 'Row count', count(*) FROM Industry
UNION ALL SELECT 'Prospect', 'Row count', count(*) FROM Prospect
UNION ALL SELECT 'StatusType', 'Row count', count(*) FROM StatusType
UNION ALL SELECT 'TaxRate', 'Row count', count(*) FROM TaxRate
UNION ALL SELECT 'TradeType', 'Row count', count(*) FROM TradeType;

CREATE TEMPORARY VIEW JoinedCounts (MessageSource, MessageText, Figure) AS
SELECT 'FactCashBalances', 'Row count joined', count(*)
FROM FactCashBalances AS f
JOIN DimAccount AS a ON a.SK_AccountID = f.SK_AccountID
JOIN DimBroker AS b ON b.SK_BrokerID = a.SK_BrokerID
JOIN DimCustomer AS c ON c.SK_CustomerID = f.SK_CustomerID
JOIN DimDate AS d ON d.SK_DateID = f.SK_DateID
UNION ALL
SELECT 'FactHoldings', 'Row count joined', count(*)
FROM FactHoldings AS f
JOIN DimAccount AS a ON a.SK_AccountID = f.SK_AccountID
JOIN DimBroker AS b ON b.SK_BrokerID = a.SK_BrokerID
JOIN DimCustomer AS c ON c.SK_CustomerID = f.SK_CustomerID
JOIN DimCompany AS m ON m.SK_CompanyID = f.SK_CompanyID
JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
JOIN DimDate AS d ON d.SK_DateID = f.SK_DateID
JOIN DimTime AS t ON t.SK_TimeID = f.SK_TimeID
UNION ALL
SELECT 'FactMarketHistory', 'Row count joined', count(*)
FROM FactMarketHistory AS f
JOIN DimCompany AS m ON m.SK_CompanyID = f.SK_CompanyID
JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
JOIN DimDate AS d ON d.SK_DateID = f.SK_DateID
UNION ALL
SELECT 'FactWatches', 'Row count joined', count(*)
FROM FactWatches AS f
JOIN DimCustomer AS c ON c.SK_CustomerID = f.SK_CustomerID
JOIN DimSecurity AS s ON s.SK_SecurityID = f.SK_SecurityID
JOIN DimDate AS d ON d.SK_DateID = f.SK_DateID_DatePlaced;

CREATE TEMPORARY MACRO latest_batch() AS (SELECT coalesce(max(BatchID), 0) FROM DImessages);
