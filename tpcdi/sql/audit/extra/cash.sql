-- A balance less the account's previous one must be the sum of that day's transactions. The source gives
-- those sums by account and by day. The first proves each account's closing balance. The second catches a
-- wrong balance in between, which shifts two days' movements and leaves the account's sum alone.

-- check 20: FactCashBalances row count
-- rows: batches
-- Each batch adds one row for each account and day with a transaction.
WITH Wanted AS (
    SELECT BatchID, sum(Records) AS Records FROM SourceTotals WHERE Measure = 'Cash by day' GROUP BY BatchID
)
SELECT b.Batch, w.Records AS Expected, count(f.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN Wanted AS w ON w.BatchID = b.Batch
LEFT JOIN FactCashBalances AS f ON f.BatchID = b.Batch
GROUP BY b.Batch, w.Records;

-- check 21: FactCashBalances Cash by account
-- rows: batches
-- In each batch, each account's balance moves by the sum of its transactions. Counts the accounts that
-- differ.
WITH Entries AS (
    SELECT BatchID, Item, Records, Amount FROM SourceTotals WHERE Measure = 'Cash by account'
    UNION ALL
    SELECT BatchID, AccountID, -1, -Amount FROM CashMovements
),
Differences AS (
    SELECT BatchID FROM Entries GROUP BY BatchID, Item HAVING sum(Records) <> 0 OR sum(Amount) <> 0
)
SELECT b.Batch, 0 AS Expected, count(d.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN Differences AS d ON d.BatchID = b.Batch
GROUP BY b.Batch;

-- check 22: FactCashBalances Cash by day
-- rows: batches
-- On each day, the balances together move by the sum of that day's transactions. Counts the days that differ.
WITH Entries AS (
    SELECT BatchID, Item, Records, Amount FROM SourceTotals WHERE Measure = 'Cash by day'
    UNION ALL
    SELECT BatchID, SK_DateID, -1, -Amount FROM CashMovements
),
Differences AS (
    SELECT BatchID FROM Entries GROUP BY BatchID, Item HAVING sum(Records) <> 0 OR sum(Amount) <> 0
)
SELECT b.Batch, 0 AS Expected, count(d.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN Differences AS d ON d.BatchID = b.Batch
GROUP BY b.Batch;
