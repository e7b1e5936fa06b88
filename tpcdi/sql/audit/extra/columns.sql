-- Each query has the columns of the view Due<Table> in answer_key/due/, and is compared with it by
-- fingerprints. Columns that follow from others are left to the other checks.

-- check 201: DimAccount columns
-- rows: 1
-- There is a version for each day on which an account or its holder changes, with the fields that it had
-- then. Mends standard checks 14, 15 and 28.
-- compare: DimAccount
SELECT t.*, c.CustomerID, b.BrokerID
FROM DimAccount AS t
LEFT JOIN DimCustomer AS c ON c.SK_CustomerID = t.SK_CustomerID
LEFT JOIN DimBroker AS b ON b.SK_BrokerID = t.SK_BrokerID;

-- check 202: DimBroker columns
-- rows: 1
-- DimBroker has the brokers of HR.csv.
-- compare: DimBroker
FROM DimBroker;

-- check 203: DimCompany columns
-- rows: 1
-- There is a version for each day with a CMP record that changes something, with that record's fields. Mends
-- standard
-- check 65.
-- compare: DimCompany
FROM DimCompany;

-- check 204: DimCustomer columns
-- rows: 1
-- There is a version for each day on which a customer or the matching prospect changes, with the fields that
-- they had then. Mends standard checks 29 and 51.
-- compare: DimCustomer
FROM DimCustomer;

-- check 205: DimDate columns
-- rows: 1
-- DimDate has the rows of Date.txt.
-- compare: DimDate
FROM DimDate;

-- check 206: DimSecurity columns
-- rows: 1
-- There is a version for each day on which a security or its company changes, with the fields of the SEC
-- record in force.
-- compare: DimSecurity
SELECT t.*, c.CompanyID
FROM DimSecurity AS t
LEFT JOIN DimCompany AS c ON c.SK_CompanyID = t.SK_CompanyID;

-- check 207: DimTime columns
-- rows: 1
-- DimTime has the rows of Time.txt.
-- compare: DimTime
FROM DimTime;

-- check 208: DimTrade columns
-- rows: 1
-- Each trade has the fields of its last row, the times of its creation and close, and its own account and
-- security.
-- compare: DimTrade
SELECT t.*, a.AccountID, s.Symbol
FROM DimTrade AS t
LEFT JOIN DimAccount AS a ON a.SK_AccountID = t.SK_AccountID
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = t.SK_SecurityID;

-- check 209: FactCashBalances columns
-- rows: 1
-- There is a balance for each account and day with a transaction, which is the sum of all so far.
-- compare: FactCashBalances
SELECT t.*, a.AccountID
FROM FactCashBalances AS t
LEFT JOIN DimAccount AS a ON a.SK_AccountID = t.SK_AccountID;

-- check 210: FactHoldings columns
-- rows: 1
-- FactHoldings has the trades and quantities of HoldingHistory.txt.
-- compare: FactHoldings
FROM FactHoldings;

-- check 211: FactMarketHistory columns
-- rows: 1
-- FactMarketHistory has the prices and volumes of DailyMarket.txt.
-- compare: FactMarketHistory
SELECT t.*, s.Symbol
FROM FactMarketHistory AS t
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = t.SK_SecurityID;

-- check 212: FactWatches columns
-- rows: 1
-- Each watch has its own customer and security, and is removed by their next cancellation.
-- compare: FactWatches
SELECT t.*, c.CustomerID, s.Symbol
FROM FactWatches AS t
LEFT JOIN DimCustomer AS c ON c.SK_CustomerID = t.SK_CustomerID
LEFT JOIN DimSecurity AS s ON s.SK_SecurityID = t.SK_SecurityID;

-- check 213: Financial columns
-- rows: 1
-- Financial has the FIN records, each with its company's version on the day of posting.
-- compare: Financial
SELECT t.*, c.CompanyID, c.EffectiveDate AS CompanySince
FROM Financial AS t
LEFT JOIN DimCompany AS c ON c.SK_CompanyID = t.SK_CompanyID;

-- check 214: Industry columns
-- rows: 1
-- Industry has the rows of Industry.txt.
-- compare: Industry
FROM Industry;

-- check 215: Prospect columns
-- rows: 1
-- Each prospect has the fields and the batch of its last listing, and the date of its last change.
-- compare: Prospect
FROM Prospect;

-- check 216: StatusType columns
-- rows: 1
-- StatusType has the rows of StatusType.txt.
-- compare: StatusType
FROM StatusType;

-- check 217: TaxRate columns
-- rows: 1
-- TaxRate has the rows of TaxRate.txt.
-- compare: TaxRate
FROM TaxRate;

-- check 218: TradeType columns
-- rows: 1
-- TradeType has the rows of TradeType.txt.
-- compare: TradeType
FROM TradeType;

-- check 219: DImessages columns
-- rows: 1
-- There is an alert for each offending record, which names it, and the counts of prospects are right.
-- compare: DImessages
FROM DImessages
WHERE MessageType NOT IN ('Validation', 'PCR', 'Visibility_1', 'Visibility_2')
    AND (MessageSource, MessageText, MessageType)
        IS DISTINCT FROM ('FactMarketHistory', 'No earnings for company', 'Alert');
