-- The recounts and control totals of one update batch.

-- Cash. All of an update's transactions count for the batch date, so each account gets one balance.
INSERT INTO SourceTotals (BatchID, Measure, Item, Records, Amount)
SELECT $batch, 'Cash by account', CT_CA_ID, 1, sum(CT_AMT)
FROM CashTransactionFile
GROUP BY CT_CA_ID;

INSERT INTO SourceTotals (BatchID, Measure, Item, Records, Amount)
SELECT
    $batch, 'Cash by day', year($batch_date) * 10000 + month($batch_date) * 100 + day($batch_date),
    count(DISTINCT CT_CA_ID), coalesce(sum(CT_AMT), 0)
FROM CashTransactionFile;

-- Hash totals: each field has its own weight, so that two swapped columns change the sum.
INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Market days', count(*), sum(DM_CLOSE + 2 * DM_HIGH + 3 * DM_LOW + DM_VOL)
FROM DailyMarketFile;

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT
    $batch, 'Completed trades', count(*),
    sum(T_ID + 2 * T_QTY + 3 * T_BID_PRICE + 4 * T_TRADE_PRICE + 5 * T_CHRG + 6 * T_COMM + 7 * T_TAX)
FROM TradeFile
WHERE T_ST_ID = 'CMPT';

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Holdings', count(*), sum(HH_H_T_ID + 2 * HH_T_ID + 3 * HH_AFTER_QTY)
FROM HoldingHistoryFile;

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Prospects', count(*), sum(NetWorth) + 2 * sum(Income) + 3 * sum(CreditRating) + 4 * sum(Age)
FROM ProspectFile;

-- Customers and accounts.
INSERT INTO SourceTotals (BatchID, Measure, Records)
SELECT $batch, 'Customer versions', count(DISTINCT C_ID)
FROM CustomerFile;

-- The official answer key measures age from a later day than the batch date.
INSERT INTO SourceTotals (BatchID, Measure, Records)
SELECT $batch, 'Birth dates out of range', count(*)
FROM CustomerFile
WHERE C_DOB > $batch_date OR C_DOB < $batch_date - INTERVAL '100 years';

-- Only the versions that Account.txt makes. Those that follow from a customer's change depend on history.
INSERT INTO SourceTotals (BatchID, Measure, Records)
SELECT $batch, 'Account versions', count(DISTINCT CA_ID)
FROM AccountFile;

-- An Account.txt row sets the status, whatever the customer's is.
INSERT INTO SourceTotals (BatchID, Measure, Item)
SELECT $batch, 'Account with own status', CA_ID
FROM AccountFile
GROUP BY CA_ID;
