-- after: Release
-- In the historical load, this then takes the memory that the dimensions have left.

INSERT INTO FactCashBalances
WITH Days AS (
    SELECT
        CT_CA_ID AS AccountID,
        a.SK_CustomerID,
        found_on(a.SK_AccountID, 'DimAccount', 'CT_CA_ID', CT_CA_ID, Day) AS SK_AccountID,
        found(d.SK_DateID, 'DimDate', 'CT_DTS', CT_DTS)                   AS SK_DateID,
        sum(CT_AMT)                                                       AS Amount
    FROM (SELECT *, by_phase(date_of(CT_DTS), $batch_date) AS Day FROM CashTransactionFile)
    LEFT JOIN Accounts FOR VALID_TIME AS OF Day AS a ON a.AccountID = CT_CA_ID
    LEFT JOIN DimDate AS d ON d.DateValue = Day
    GROUP BY ALL
),
PreviousBalances AS (
    SELECT AccountID, max_by(Cash, SK_DateID) AS Cash
    FROM DimAccount
    JOIN FactCashBalances USING (SK_AccountID)
    WHERE $batch > 1 AND AccountID IN (SELECT CT_CA_ID FROM CashTransactionFile)
    GROUP BY AccountID
)
SELECT
    SK_CustomerID, SK_AccountID, SK_DateID,
    coalesce(Cash, 0) + sum(Amount) OVER (PARTITION BY AccountID ORDER BY SK_DateID ROWS UNBOUNDED PRECEDING),
    $batch
FROM Days
LEFT JOIN PreviousBalances USING (AccountID);
