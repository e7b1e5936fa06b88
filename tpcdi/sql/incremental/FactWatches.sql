-- A cancellation ends the watches of its customer and symbol that were placed since the previous one.
CREATE TEMPORARY TABLE Cancellations AS
SELECT
    W_C_ID,
    W_S_SYMB,
    CDC_DSN,
    lag(CDC_DSN) OVER (PARTITION BY W_C_ID, W_S_SYMB ORDER BY CDC_DSN) AS PreviousDSN,
    found(d.SK_DateID, 'DimDate', 'W_DTS', W_DTS)                      AS SK_DateID
FROM WatchHistoryFile
LEFT JOIN DimDate AS d ON d.DateValue = date_of(W_DTS)
WHERE W_ACTION = 'CNCL';

-- A watch from an earlier batch may point at any version of its customer and security.
UPDATE FactWatches AS f
SET SK_DateID_DateRemoved = x.SK_DateID, BatchID = $batch
FROM (
    SELECT c.SK_CustomerID, s.SK_SecurityID, SK_DateID
    FROM Cancellations
    JOIN DimCustomer AS c ON c.CustomerID = W_C_ID
    JOIN DimSecurity AS s ON s.Symbol = W_S_SYMB
    WHERE PreviousDSN IS NULL
) AS x
WHERE f.SK_CustomerID = x.SK_CustomerID
    AND f.SK_SecurityID = x.SK_SecurityID
    AND f.SK_DateID_DateRemoved IS NULL;

INSERT INTO FactWatches
SELECT
    found(c.SK_CustomerID, 'DimCustomer', 'W_C_ID', w.W_C_ID)     AS SK_CustomerID,
    found(s.SK_SecurityID, 'DimSecurity', 'W_S_SYMB', w.W_S_SYMB) AS SK_SecurityID,
    found(d.SK_DateID, 'DimDate', 'W_DTS', w.W_DTS)               AS SK_DateID_DatePlaced,
    x.SK_DateID                                                   AS SK_DateID_DateRemoved,
    $batch                                                        AS BatchID
FROM WatchHistoryFile AS w
LEFT JOIN Cancellations AS x
    ON x.W_C_ID = w.W_C_ID AND x.W_S_SYMB = w.W_S_SYMB
    AND w.CDC_DSN <= x.CDC_DSN AND (x.PreviousDSN < w.CDC_DSN OR x.PreviousDSN IS NULL)
LEFT JOIN DimCustomer AS c ON c.CustomerID = w.W_C_ID AND c.IsCurrent
LEFT JOIN DimSecurity AS s ON s.Symbol = w.W_S_SYMB AND s.IsCurrent
LEFT JOIN DimDate AS d ON d.DateValue = date_of(w.W_DTS)
WHERE w.W_ACTION = 'ACTV';
