-- An account follows its holder to a new version, and a row of its own comes after that.
APPLY CHANGES INTO temp.AccountVersions FROM (
    WITH NewHolders AS (
        SELECT
            c.CustomerID                                                       AS C_ID,
            earlier.SK_CustomerID,
            c.Status = 'Inactive' AND earlier.Status IS DISTINCT FROM c.Status AS TurnsInactive
        FROM DimCustomer AS c
        LEFT JOIN DimCustomer AS earlier
            ON earlier.CustomerID = c.CustomerID AND earlier.EndDate = $batch_date
        WHERE c.BatchID = $batch
    ),
    Changes AS (
        SELECT
            CA_ID, CA_B_ID, CA_C_ID AS C_ID, CA_NAME, CA_TAX_ST,
            found(ST_NAME, 'StatusType', 'CA_ST_ID', CA_ST_ID) AS Status,
            true AS IsOwn, CDC_DSN, place_in($Account) AS Place, filename, line
        FROM AccountFile
        LEFT JOIN StatusType ON ST_ID = CA_ST_ID
        UNION ALL
        SELECT AccountID, BrokerID, C_ID, AccountDesc, TaxStatus, a.Status, false, 0, 0, NULL, NULL
        FROM NewHolders JOIN DimAccount AS a USING (SK_CustomerID) JOIN DimBroker USING (SK_BrokerID)
        WHERE a.IsCurrent
    )
    SELECT c.* REPLACE (CASE WHEN TurnsInactive THEN 'Inactive' ELSE Status END AS Status)
    FROM Changes AS c
    LEFT JOIN NewHolders USING (C_ID)
)
KEYS (CA_ID) SEQUENCE BY $batch_date, IsOwn, CDC_DSN, Place;
