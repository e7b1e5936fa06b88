CREATE TEMPORARY TABLE AccountChanges AS
WITH Given AS (
    SELECT
        CA_ID                                                     AS AccountID,
        found(b.SK_BrokerID, 'DimBroker', 'CA_B_ID', CA_B_ID)     AS SK_BrokerID,
        found(c.SK_CustomerID, 'DimCustomer', 'CA_C_ID', CA_C_ID) AS SK_CustomerID,
        found(ST_NAME, 'StatusType', 'CA_ST_ID', CA_ST_ID)        AS Status,
        CA_NAME                                                   AS AccountDesc,
        CA_TAX_ST                                                 AS TaxStatus
    FROM AccountFile
    LEFT JOIN DimBroker AS b ON b.BrokerID = CA_B_ID
    LEFT JOIN DimCustomer AS c ON c.CustomerID = CA_C_ID AND c.IsCurrent
    LEFT JOIN StatusType ON ST_ID = CA_ST_ID
    WHERE row_number() OVER (PARTITION BY CA_ID ORDER BY CDC_DSN DESC, place_in($Account) DESC) = 1
),
NewHolders AS (
    SELECT
        c.SK_CustomerID,
        earlier.SK_CustomerID                                              AS ReplacedID,
        c.Status = 'Inactive' AND earlier.Status IS DISTINCT FROM c.Status AS TurnsInactive
    FROM DimCustomer AS c
    LEFT JOIN DimCustomer AS earlier ON earlier.CustomerID = c.CustomerID AND earlier.EndDate = $batch_date
    WHERE c.BatchID = $batch
),
-- Every other account follows its holder to a new version.
Following AS (
    SELECT a.AccountID, a.SK_BrokerID, h.SK_CustomerID, a.Status, a.AccountDesc, a.TaxStatus
    FROM NewHolders AS h
    JOIN DimAccount AS a ON a.SK_CustomerID = h.ReplacedID AND a.IsCurrent
    WHERE NOT EXISTS (FROM AccountFile WHERE CA_ID = a.AccountID)
)
SELECT a.* REPLACE (CASE WHEN TurnsInactive THEN 'Inactive' ELSE a.Status END AS Status)
FROM (FROM Given UNION ALL FROM Following) AS a
LEFT JOIN NewHolders AS h ON h.SK_CustomerID = a.SK_CustomerID;

UPDATE DimAccount
SET IsCurrent = false, EndDate = closing_date(EffectiveDate, 'DimAccount', AccountID)
WHERE IsCurrent AND AccountID IN (SELECT AccountID FROM AccountChanges);

INSERT INTO DimAccount
SELECT
    (SELECT coalesce(max(SK_AccountID) + 1, 0) FROM DimAccount)
        + surrogate_key_int64() OVER (PARTITION BY AccountID) AS SK_AccountID,
    *,
    true          AS IsCurrent,
    $batch        AS BatchID,
    $batch_date   AS EffectiveDate,
    end_of_time() AS EndDate
FROM AccountChanges;
