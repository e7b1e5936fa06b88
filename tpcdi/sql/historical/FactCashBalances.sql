INSERT INTO FactCashBalances
WITH Transactions AS (
    SELECT
        CT_CA_ID,
        CT_AMT,
        a.SK_CustomerID,
        found_on(a.SK_AccountID, 'DimAccount', 'CT_CA_ID', CT_CA_ID, date_of(CT_DTS)) AS SK_AccountID,
        found(d.SK_DateID, 'DimDate', 'CT_DTS', CT_DTS)                               AS SK_DateID
    FROM CashTransactionFile
    LEFT JOIN DimAccount AS a
        ON a.AccountID = CT_CA_ID AND in_force(a.EffectiveDate, a.EndDate, date_of(CT_DTS))
    LEFT JOIN DimDate AS d ON d.DateValue = date_of(CT_DTS)
),
Days AS (
    SELECT CT_CA_ID, SK_CustomerID, SK_AccountID, SK_DateID, sum(CT_AMT) AS Amount
    FROM Transactions
    GROUP BY CT_CA_ID, SK_CustomerID, SK_AccountID, SK_DateID
)
SELECT
    SK_CustomerID,
    SK_AccountID,
    SK_DateID,
    sum(Amount) OVER (PARTITION BY CT_CA_ID ORDER BY SK_DateID ROWS UNBOUNDED PRECEDING) AS Cash,
    $batch AS BatchID
FROM Days;
