-- after: Release
-- In the historical load, this then takes the memory that the dimensions have left.

CREATE TEMPORARY VIEW Watches AS
SELECT w.*, watch_order() AS Turn, found(d.SK_DateID, 'DimDate', 'W_DTS', W_DTS) AS SK_DateID
FROM (SELECT *, date_of(W_DTS) AS Day FROM WatchHistoryFile) AS w
LEFT JOIN DimDate AS d ON d.DateValue = Day;

-- The first cancellation ends the watches from earlier batches, whichever versions those point at.
UPDATE FactWatches AS f
SET SK_DateID_DateRemoved = x.SK_DateID, BatchID = $batch
FROM (
    SELECT W_C_ID, W_S_SYMB, min_by(SK_DateID, Turn) AS SK_DateID
    FROM Watches
    WHERE $batch > 1 AND W_ACTION = 'CNCL'
    GROUP BY ALL
) AS x
JOIN DimCustomer AS c ON c.CustomerID = W_C_ID
JOIN DimSecurity AS s ON s.Symbol = W_S_SYMB
WHERE f.SK_CustomerID = c.SK_CustomerID AND f.SK_SecurityID = s.SK_SecurityID
    AND f.SK_DateID_DateRemoved IS NULL;

INSERT INTO FactWatches
SELECT
    found_on(c.SK_CustomerID, 'DimCustomer', 'W_C_ID', W_C_ID, Day)     AS SK_CustomerID,
    found_on(s.SK_SecurityID, 'DimSecurity', 'W_S_SYMB', W_S_SYMB, Day) AS SK_SecurityID,
    placed.SK_DateID                                                    AS SK_DateID_DatePlaced,
    removed.SK_DateID                                                   AS SK_DateID_DateRemoved,
    $batch                                                              AS BatchID
FROM (FROM Watches WHERE W_ACTION = 'ACTV') AS placed
ASOF LEFT JOIN (
    SELECT W_C_ID AS C_ID, W_S_SYMB AS S_SYMB, Turn, SK_DateID FROM Watches WHERE W_ACTION = 'CNCL'
) AS removed ON C_ID = W_C_ID AND S_SYMB = W_S_SYMB AND placed.Turn <= removed.Turn
LEFT JOIN Customers FOR VALID_TIME AS OF key_day(Day) AS c ON c.CustomerID = W_C_ID
LEFT JOIN Securities FOR VALID_TIME AS OF key_day(Day) AS s ON s.Symbol = W_S_SYMB;
