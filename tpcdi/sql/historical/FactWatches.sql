INSERT INTO FactWatches
-- A cancellation ends the watches of its customer and symbol that were placed since the previous one.
WITH Cancellations AS (
    SELECT
        W_C_ID,
        W_S_SYMB,
        W_DTS                                                          AS CancelledAt,
        lag(W_DTS) OVER (PARTITION BY W_C_ID, W_S_SYMB ORDER BY W_DTS) AS PreviousAt,
        found(d.SK_DateID, 'DimDate', 'W_DTS', W_DTS)                  AS SK_DateID
    FROM WatchHistoryFile
    LEFT JOIN DimDate AS d ON d.DateValue = date_of(W_DTS)
    WHERE W_ACTION = 'CNCL'
),
Watches AS (
    SELECT *, date_of(W_DTS) AS PlacedOn FROM WatchHistoryFile WHERE W_ACTION = 'ACTV'
)
SELECT
    found_on(c.SK_CustomerID, 'DimCustomer', 'W_C_ID', w.W_C_ID, PlacedOn)     AS SK_CustomerID,
    found_on(s.SK_SecurityID, 'DimSecurity', 'W_S_SYMB', w.W_S_SYMB, PlacedOn) AS SK_SecurityID,
    found(d.SK_DateID, 'DimDate', 'W_DTS', w.W_DTS)                            AS SK_DateID_DatePlaced,
    x.SK_DateID                                                                AS SK_DateID_DateRemoved,
    $batch                                                                     AS BatchID
FROM Watches AS w
LEFT JOIN Cancellations AS x
    ON x.W_C_ID = w.W_C_ID AND x.W_S_SYMB = w.W_S_SYMB
    AND w.W_DTS <= x.CancelledAt AND (x.PreviousAt < w.W_DTS OR x.PreviousAt IS NULL)
LEFT JOIN DimCustomer AS c ON c.CustomerID = w.W_C_ID AND in_force(c.EffectiveDate, c.EndDate, PlacedOn)
LEFT JOIN DimSecurity AS s ON s.Symbol = w.W_S_SYMB AND in_force(s.EffectiveDate, s.EndDate, PlacedOn)
LEFT JOIN DimDate AS d ON d.DateValue = PlacedOn;
