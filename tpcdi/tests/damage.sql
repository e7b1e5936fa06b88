-- Ways to damage a small, correct warehouse of three batches, each with checks that must then fail. Others
-- may fail too. Every case starts from the undamaged warehouse, and none relies on particular ids.

-- damage: the answer key lacks a batch
-- caught by: 1, 245
DELETE FROM Audit WHERE BatchID = 3;

-- damage: source files were cut off at the end of a line
-- caught by: 250, 251
UPDATE SourceTotals SET Records = Records - 1
WHERE Measure = 'Source rows' AND Content IN ('CashTransaction', 'TradeHistory');

-- damage: the answer key lacks a data set
-- caught by: 2
DELETE FROM Audit WHERE DataSet = 'Generator';

-- damage: the answer key counts one market row more
-- caught by: 109
UPDATE Audit SET Value = Value + 1 WHERE Attribute = 'DM_RECORDS' AND BatchID = 2;

-- damage: the answer key counts more trades and alerts
-- caught by: 42, 89, 91, 92
UPDATE Audit SET Value = Value + 1
WHERE Attribute IN ('C_TIER_INV', 'T_NEW', 'T_InvalidCommision', 'T_InvalidCharge');

-- damage: the answer key counts far more customer and account changes
-- caught by: 14, 15, 29, 39
UPDATE Audit SET Value = Value + 1000000 WHERE Attribute IN ('CA_UPDACCT', 'C_INACT');

-- damage: the answer key counts far more records
-- caught by: 52, 83, 85, 103, 115
UPDATE Audit SET Value = Value + 1000000
WHERE Attribute IN ('FW_SEC', 'FW_FIN', 'WH_ACTIVE', 'WH_RECORDS', 'HH_RECORDS');

-- damage: a batch left no messages
-- caught by: 3, 4, 5, 127, 128
DELETE FROM DImessages WHERE BatchID = 2;

-- damage: a phase has no completion record
-- caught by: 5
DELETE FROM DImessages WHERE MessageType = 'PCR' AND BatchID = 2;

-- damage: a table is never validated
-- caught by: 3, 6, 246
DELETE FROM DImessages WHERE MessageType = 'Validation' AND MessageSource = 'TaxRate';

-- damage: the warehouse did not start empty
-- caught by: 7
UPDATE DImessages SET MessageData = '1'
WHERE BatchID = 0 AND MessageType = 'Validation' AND MessageSource = 'DimDate';

-- damage: a reported count is no number
-- caught by: 65, 127, 246
UPDATE DImessages SET MessageData = 'many'
WHERE BatchID = 2 AND MessageType = 'Validation' AND MessageSource = 'DimCompany';

-- damage: no visibility query ran
-- caught by: 129, 130, 249
DELETE FROM DImessages WHERE MessageType LIKE 'Visibility%';

-- damage: a table was seen to shrink
-- caught by: 129
INSERT INTO DImessages
VALUES (TIMESTAMP '2200-01-01 00:00:00', 3, 'DimTrade', 'Row count', 'Visibility_2', '0');

-- damage: facts were visible before their dimensions
-- caught by: 130, 249
UPDATE DImessages SET MessageData = '0'
WHERE MessageType = 'Visibility_1' AND MessageText = 'Row count joined';

-- damage: a join was seen to multiply facts
-- caught by: 249
UPDATE DImessages SET MessageData = '999999999999'
WHERE MessageType = 'Visibility_1' AND MessageText = 'Row count joined';

-- damage: more birth date alerts than the key or the recount allows
-- caught by: 41, 222
INSERT INTO DImessages
SELECT MessageDateAndTime, 2, 'DimCustomer', 'DOB out of range', 'Alert', 'C_ID = 0, C_DOB = 2100-01-01'
FROM DImessages
WHERE MessageType = 'Validation';

-- damage: an earnings alert too many
-- caught by: 233
INSERT INTO DImessages
VALUES (TIMESTAMP '2200-01-01 00:00:00', 1, 'FactMarketHistory', 'No earnings for company', 'Alert', NULL);

-- damage: a broker is missing
-- caught by: 8, 9, 247
DELETE FROM DimBroker WHERE SK_BrokerID = (SELECT min(SK_BrokerID) FROM DimBroker);

-- damage: a broker has a later, closed version
-- caught by: 10, 11, 12, 13, 221
UPDATE DimBroker SET
    BatchID = 2, IsCurrent = false, EffectiveDate = DATE '2000-01-01', EndDate = DATE '2001-01-01'
WHERE SK_BrokerID = (SELECT min(SK_BrokerID) FROM DimBroker);

-- damage: an account version occurs twice
-- caught by: 16, 19, 201
INSERT INTO DimAccount
SELECT * FROM DimAccount WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount WHERE IsCurrent);

-- damage: an old account version was never closed
-- caught by: 18, 19, 23
UPDATE DimAccount SET EndDate = DATE '9999-12-31'
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount WHERE NOT IsCurrent);

-- damage: an account version ends where no other starts
-- caught by: 17
UPDATE DimAccount SET EndDate = DATE '2100-01-01'
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount WHERE NOT IsCurrent);

-- damage: an account version lasts no time
-- caught by: 20
UPDATE DimAccount SET EndDate = EffectiveDate
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount);

-- damage: an update's account versions are marked as historical
-- caught by: 15, 21, 22
UPDATE DimAccount SET BatchID = 1 WHERE BatchID = 3;

-- damage: an account has an unknown status and tax status
-- caught by: 24, 25
UPDATE DimAccount SET Status = 'ACTIVE', TaxStatus = 3
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount WHERE BatchID = 1);

-- damage: an account has an unknown tax status after an update
-- caught by: 220
UPDATE DimAccount SET TaxStatus = 3
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount WHERE BatchID = 2);

-- damage: an account has no such customer or broker
-- caught by: 26, 27
UPDATE DimAccount SET SK_CustomerID = -1, SK_BrokerID = -1
WHERE SK_AccountID = (SELECT min(SK_AccountID) FROM DimAccount);

-- damage: inactive customers keep their accounts active
-- caught by: 201
UPDATE DimAccount SET Status = 'Active'
WHERE SK_CustomerID IN (SELECT SK_CustomerID FROM DimCustomer WHERE Status = 'Inactive');

-- damage: a customer version occurs twice
-- caught by: 30, 33, 204
INSERT INTO DimCustomer
SELECT * FROM DimCustomer WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer WHERE IsCurrent);

-- damage: an old customer version was never closed
-- caught by: 32, 33, 36
UPDATE DimCustomer SET EndDate = DATE '9999-12-31'
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer WHERE NOT IsCurrent);

-- damage: a customer version lasts no time
-- caught by: 34
UPDATE DimCustomer SET EndDate = EffectiveDate
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer's current version is missing
-- caught by: 33, 204
DELETE FROM DimCustomer
WHERE IsCurrent AND CustomerID = (SELECT min(CustomerID) FROM DimCustomer WHERE NOT IsCurrent);

-- damage: an update's customer versions are marked as historical
-- caught by: 29, 35, 37
UPDATE DimCustomer SET BatchID = 1 WHERE BatchID = 3;

-- damage: a customer's fields are malformed
-- caught by: 38, 40, 43
UPDATE DimCustomer SET Status = 'ACTV', Gender = 'm', TaxID = '123456789'
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer's phones are malformed
-- caught by: 44, 45, 46
UPDATE DimCustomer SET Phone1 = '5238928', Phone2 = '+2 523-8928', Phone3 = 'none'
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer's e-mail addresses are malformed
-- caught by: 47, 48
UPDATE DimCustomer SET Email1 = '', Email2 = 'nobody'
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer has no gender
-- caught by: 223
UPDATE DimCustomer SET Gender = NULL WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer's tax rates are wrong
-- caught by: 49, 50
UPDATE DimCustomer SET LocalTaxRate = 0.99999, NationalTaxRate = NULL
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer);

-- damage: a customer's net worth is not the prospect's
-- caught by: 51, 204
UPDATE DimCustomer SET NetWorth = -1
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer WHERE IsCurrent AND AgencyID IS NOT NULL);

-- damage: a customer lost the match with a prospect
-- caught by: 204
UPDATE DimCustomer SET AgencyID = NULL, CreditRating = NULL, NetWorth = NULL, MarketingNameplate = NULL
WHERE SK_CustomerID = (SELECT min(SK_CustomerID) FROM DimCustomer WHERE IsCurrent AND AgencyID IS NOT NULL);

-- damage: inactive customers turned active
-- caught by: 248
UPDATE DimCustomer SET Status = 'Active' WHERE Status = 'Inactive';

-- damage: a security version occurs twice
-- caught by: 53, 56
INSERT INTO DimSecurity
SELECT * FROM DimSecurity WHERE SK_SecurityID = (SELECT min(SK_SecurityID) FROM DimSecurity WHERE IsCurrent);

-- damage: a security version lasts no time
-- caught by: 57, 59
UPDATE DimSecurity SET EndDate = EffectiveDate
WHERE SK_SecurityID = (SELECT min(SK_SecurityID) FROM DimSecurity WHERE IsCurrent);

-- damage: a security comes from an update
-- caught by: 58, 60, 229
UPDATE DimSecurity SET BatchID = 2 WHERE SK_SecurityID = (SELECT min(SK_SecurityID) FROM DimSecurity);

-- damage: a security's fields are malformed
-- caught by: 61, 62, 63, 64
UPDATE DimSecurity SET Status = 'ACTV', SK_CompanyID = -1, ExchangeID = 'LSE', Issue = 'BOND'
WHERE SK_SecurityID = (SELECT min(SK_SecurityID) FROM DimSecurity);

-- damage: dividends changed under the yields
-- caught by: 234
UPDATE DimSecurity SET Dividend = Dividend + 10;

-- damage: a company version is missing
-- caught by: 203, 247
DELETE FROM DimCompany WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany);

-- damage: a company version occurs twice
-- caught by: 66, 69, 203
INSERT INTO DimCompany
SELECT * FROM DimCompany WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany WHERE IsCurrent);

-- damage: a company version lasts no time
-- caught by: 70
UPDATE DimCompany SET EndDate = EffectiveDate
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany);

-- damage: a company comes from an update
-- caught by: 71, 72, 229
UPDATE DimCompany SET BatchID = 2 WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany);

-- damage: a company's current version is not marked
-- caught by: 227
UPDATE DimCompany SET IsCurrent = false
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany WHERE IsCurrent);

-- damage: all companies share a name
-- caught by: 74
UPDATE DimCompany SET Name = 'Acme';

-- damage: a company's fields are malformed
-- caught by: 73, 75, 76, 77
UPDATE DimCompany SET Status = 'ACTV', Industry = 'Alchemy', SPrating = 'AAA+', Country = 'Atlantis'
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany);

-- damage: a company's grade contradicts its rating
-- caught by: 228
UPDATE DimCompany SET isLowGrade = NOT isLowGrade
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM DimCompany WHERE SPrating IS NOT NULL);

-- damage: a prospect was last listed long ago
-- caught by: 78, 79
UPDATE Prospect SET SK_RecordDateID = 20000101
WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect WHERE BatchID = 2);

-- damage: every prospect was rewritten by the last batch
-- caught by: 80, 215
UPDATE Prospect SET BatchID = 3;

-- damage: a prospect's country is empty
-- caught by: 81
UPDATE Prospect SET Country = '' WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect);

-- damage: a nameplate's tags are out of order
-- caught by: 82, 226
UPDATE Prospect SET MarketingNameplate = 'Boomer+HighValue'
WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect);

-- damage: a nameplate is missing
-- caught by: 226
UPDATE Prospect SET MarketingNameplate = NULL
WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect WHERE MarketingNameplate IS NOT NULL);

-- damage: a prospect is missing
-- caught by: 215, 247
DELETE FROM Prospect WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect WHERE BatchID = 3);

-- damage: a batch reports too few prospects
-- caught by: 224
UPDATE DImessages SET MessageData = '1'
WHERE BatchID = 1 AND MessageType = 'Validation' AND MessageSource = 'Prospect';

-- damage: IsCustomer is wrong for one prospect
-- caught by: 225
UPDATE Prospect SET IsCustomer = NOT IsCustomer WHERE AgencyID = (SELECT min(AgencyID) FROM Prospect);

-- damage: watches refer to no customer or security
-- caught by: 86, 87, 241
UPDATE FactWatches SET SK_CustomerID = -1, SK_SecurityID = -1 WHERE BatchID = 3;

-- damage: an update's watches are marked as historical
-- caught by: 84, 88
UPDATE FactWatches SET BatchID = 1 WHERE BatchID = 3;

-- damage: removed watches are open again
-- caught by: 248
UPDATE FactWatches SET SK_DateID_DateRemoved = NULL WHERE BatchID = 1;

-- damage: watches were removed on a day that does not exist
-- caught by: 242
UPDATE FactWatches SET SK_DateID_DateRemoved = 20179999 WHERE SK_DateID_DateRemoved IS NOT NULL;

-- damage: a trade occurs twice
-- caught by: 94, 208
INSERT INTO DimTrade
SELECT * FROM DimTrade WHERE TradeID = (SELECT min(TradeID) FROM DimTrade WHERE Status = 'Completed');

-- damage: a completed trade is canceled
-- caught by: 90, 236
UPDATE DimTrade SET Status = 'Canceled'
WHERE TradeID = (SELECT min(TradeID) FROM DimTrade WHERE Status = 'Completed');

-- damage: a trade refers to nothing
-- caught by: 95, 96, 97, 98, 99, 238
UPDATE DimTrade SET
    SK_BrokerID = NULL, SK_CompanyID = -1, SK_SecurityID = -1, SK_CustomerID = -1, SK_AccountID = -1
WHERE TradeID = (SELECT min(TradeID) FROM DimTrade);

-- damage: a trade's broker is not its account's
-- caught by: 238
UPDATE DimTrade SET SK_BrokerID = (SELECT min(SK_BrokerID) FROM DimBroker) WHERE BatchID = 1;

-- damage: an update's trades are marked as historical
-- caught by: 93, 100
UPDATE DimTrade SET BatchID = 1 WHERE BatchID = 3;

-- damage: a trade's status and type are codes
-- caught by: 101, 102
UPDATE DimTrade SET Status = 'CMPT', Type = 'TMB' WHERE TradeID = (SELECT min(TradeID) FROM DimTrade);

-- damage: fees and commissions are swapped
-- caught by: 208
UPDATE DimTrade SET Fee = Commission, Commission = Fee;

-- damage: a company's reports are misdated and refer to no company
-- caught by: 104, 105, 106, 107
UPDATE Financial SET SK_CompanyID = -1, FI_YEAR = 1900, FI_QTR = 127
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM Financial);

-- damage: earnings per share are far off
-- caught by: 108, 230
UPDATE Financial SET FI_BASIC_EPS = FI_BASIC_EPS + 1
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM Financial);

-- damage: margins are slightly off
-- caught by: 230
UPDATE Financial SET FI_MARGIN = FI_MARGIN + 0.05
WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM Financial);

-- damage: a company has no shares
-- caught by: 230
UPDATE Financial SET FI_OUT_BASIC = 0 WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM Financial);

-- damage: a company's reports occur twice
-- caught by: 231, 247
INSERT INTO Financial SELECT * FROM Financial WHERE SK_CompanyID = (SELECT min(SK_CompanyID) FROM Financial);

-- damage: an update's market rows are missing
-- caught by: 110, 211, 247
DELETE FROM FactMarketHistory WHERE BatchID = 3;

-- damage: a market row refers to no company or security
-- caught by: 111, 112, 240
UPDATE FactMarketHistory SET SK_CompanyID = -1, SK_SecurityID = -1
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2);

-- damage: an update's market rows are marked as historical
-- caught by: 113
UPDATE FactMarketHistory SET BatchID = 1 WHERE BatchID = 2;

-- damage: a close is zero
-- caught by: 114, 211, 232
UPDATE FactMarketHistory SET ClosePrice = 0
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2 AND PERatio > 0);

-- damage: a PE ratio is a cent too high
-- caught by: 232
UPDATE FactMarketHistory SET PERatio = PERatio + 0.01
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2 AND PERatio > 0);

-- damage: a PE ratio is missing
-- caught by: 232
UPDATE FactMarketHistory SET PERatio = NULL
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2 AND PERatio > 0);

-- damage: a yield is a cent too low
-- caught by: 234
UPDATE FactMarketHistory SET Yield = Yield - 0.01
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2);

-- damage: a 52-week high is a cent too high
-- caught by: 235
UPDATE FactMarketHistory SET FiftyTwoWeekHigh = FiftyTwoWeekHigh + 0.01
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2);

-- damage: a 52-week low is a cent too low
-- caught by: 235
UPDATE FactMarketHistory SET FiftyTwoWeekLow = FiftyTwoWeekLow - 0.01
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2);

-- damage: an update dates its 52-week highs to the row's own day
-- caught by: 235
UPDATE FactMarketHistory SET SK_FiftyTwoWeekHighDate = SK_DateID WHERE BatchID = 2;

-- damage: a 52-week low is misdated
-- caught by: 235
UPDATE FactMarketHistory SET SK_FiftyTwoWeekLowDate = 20000101
WHERE BatchID = 2
    AND SK_SecurityID = (SELECT min(SK_SecurityID) FROM FactMarketHistory WHERE BatchID = 2);

-- damage: an update's holdings are marked as historical
-- caught by: 116, 122, 210
UPDATE FactHoldings SET BatchID = 1 WHERE BatchID = 3;

-- damage: a holding refers to nothing
-- caught by: 117, 118, 119, 120, 237
UPDATE FactHoldings SET SK_CustomerID = -1, SK_AccountID = -1, SK_CompanyID = -1, SK_SecurityID = -1
WHERE CurrentTradeID = (SELECT min(CurrentTradeID) FROM FactHoldings);

-- damage: a holding's time is not its trade's
-- caught by: 121
UPDATE FactHoldings SET SK_TimeID = SK_TimeID + 1
WHERE CurrentTradeID = (SELECT min(CurrentTradeID) FROM FactHoldings);

-- damage: a holding's price is not its trade's
-- caught by: 237
UPDATE FactHoldings SET CurrentPrice = CurrentPrice + 0.01
WHERE CurrentTradeID = (SELECT min(CurrentTradeID) FROM FactHoldings);

-- damage: a holding's quantity is wrong
-- caught by: 210
UPDATE FactHoldings SET CurrentHolding = CurrentHolding + 1
WHERE CurrentTradeID = (SELECT min(CurrentTradeID) FROM FactHoldings);

-- damage: an update's balances are marked as historical
-- caught by: 123, 126, 209
UPDATE FactCashBalances SET BatchID = 1 WHERE BatchID = 3;

-- damage: balances refer to no customer or account
-- caught by: 124, 125, 239
UPDATE FactCashBalances SET SK_CustomerID = -1, SK_AccountID = -1 WHERE BatchID = 3;

-- damage: the last batch's balances are a cent too high
-- caught by: 209
UPDATE FactCashBalances SET Cash = Cash + 0.01 WHERE BatchID = 3;

-- damage: the first day's balances are wrong, and later ones right
-- caught by: 209
UPDATE FactCashBalances SET Cash = Cash + 0.01
WHERE SK_DateID = (SELECT min(SK_DateID) FROM FactCashBalances);

-- damage: the first day's balances are missing
-- caught by: 209
DELETE FROM FactCashBalances WHERE SK_DateID = (SELECT min(SK_DateID) FROM FactCashBalances);

-- damage: a day is missing
-- caught by: 205
DELETE FROM DimDate WHERE SK_DateID = (SELECT max(SK_DateID) FROM DimDate);

-- damage: a day is in the wrong year
-- caught by: 243
UPDATE DimDate SET CalendarYearID = 1900 WHERE SK_DateID = (SELECT min(SK_DateID) FROM DimDate);

-- damage: a second is missing
-- caught by: 244
DELETE FROM DimTime WHERE SK_TimeID = (SELECT min(SK_TimeID) FROM DimTime);

-- damage: a second is in the wrong hour
-- caught by: 244
UPDATE DimTime SET HourID = 12 WHERE SK_TimeID = (SELECT min(SK_TimeID) FROM DimTime);

-- damage: an industry is in the wrong sector
-- caught by: 214
UPDATE Industry SET IN_SC_ID = '??' WHERE IN_ID = (SELECT min(IN_ID) FROM Industry);

-- damage: a status is misspelled
-- caught by: 216
UPDATE StatusType SET ST_NAME = 'Cancelled' WHERE ST_ID = 'CNCL';

-- damage: a tax rate is wrong
-- caught by: 217
UPDATE TaxRate SET TX_RATE = TX_RATE + 0.00001 WHERE TX_ID = (SELECT min(TX_ID) FROM TaxRate);

-- damage: a trade type is missing
-- caught by: 218, 247
DELETE FROM TradeType WHERE TT_ID = 'TSL';

-- damage: the history in DimCustomer has gaps
-- caught by: 31
UPDATE DimCustomer SET EndDate = EndDate - INTERVAL '1 day' WHERE NOT IsCurrent;

-- damage: the history in DimSecurity has gaps
-- caught by: 54
UPDATE DimSecurity SET EndDate = EndDate - INTERVAL '1 day' WHERE NOT IsCurrent;

-- damage: the history in DimCompany has gaps
-- caught by: 67
UPDATE DimCompany SET EndDate = EndDate - INTERVAL '1 day' WHERE NOT IsCurrent;

-- damage: old versions in DimSecurity were never closed
-- caught by: 55
UPDATE DimSecurity SET EndDate = DATE '9999-12-31' WHERE NOT IsCurrent;

-- damage: old versions in DimCompany were never closed
-- caught by: 68
UPDATE DimCompany SET EndDate = DATE '9999-12-31' WHERE NOT IsCurrent;

-- damage: a fact is there twice
-- caught by: 209
INSERT INTO FactCashBalances FROM FactCashBalances LIMIT 1;

-- damage: a Phase Complete Record is there twice
-- caught by: 252
INSERT INTO DImessages FROM DImessages WHERE MessageType = 'PCR' AND BatchID = 2;

-- damage: an earlier batch reported a wrong count of a dimension
-- caught by: 252
UPDATE DImessages SET MessageData = '1'
WHERE MessageType = 'Validation' AND BatchID = 1 AND MessageSource = 'DimAccount';

-- damage: the visibility rows name no table
-- caught by: 252
UPDATE DImessages SET MessageSource = 'x' WHERE MessageType = 'Visibility_2';

-- damage: a column that must have a value has none
-- caught by: 253
CREATE OR REPLACE TABLE Prospect AS SELECT * REPLACE (CAST(NULL AS BOOLEAN) AS IsCustomer) FROM Prospect;

-- damage: a column is added
-- caught by: 253
ALTER TABLE DimTrade ADD COLUMN Extra INT;
