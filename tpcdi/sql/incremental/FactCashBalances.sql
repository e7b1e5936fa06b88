CREATE TEMPORARY TABLE CashChanges AS
WITH Transactions AS (
    SELECT
        CT_CA_ID,
        CT_AMT,
        a.SK_CustomerID,
        found_on(a.SK_AccountID, 'DimAccount', 'CT_CA_ID', CT_CA_ID, $batch_date) AS SK_AccountID
    FROM CashTransactionFile
    LEFT JOIN DimAccount AS a ON a.AccountID = CT_CA_ID AND in_force(a.EffectiveDate, a.EndDate, $batch_date)
)
SELECT CT_CA_ID AS AccountID, SK_CustomerID, SK_AccountID, sum(CT_AMT) AS Amount
FROM Transactions
GROUP BY CT_CA_ID, SK_CustomerID, SK_AccountID;

INSERT INTO FactCashBalances
WITH PreviousBalances AS (
    SELECT a.AccountID, max_by(f.Cash, f.SK_DateID) AS Cash
    FROM DimAccount AS a
    JOIN FactCashBalances AS f ON f.SK_AccountID = a.SK_AccountID
    WHERE a.AccountID IN (SELECT AccountID FROM CashChanges)
    GROUP BY a.AccountID
)
SELECT
    c.SK_CustomerID,
    c.SK_AccountID,
    batch_date_key()               AS SK_DateID,
    coalesce(p.Cash, 0) + c.Amount AS Cash,
    $batch                         AS BatchID
FROM CashChanges AS c
LEFT JOIN PreviousBalances AS p ON p.AccountID = c.AccountID;
