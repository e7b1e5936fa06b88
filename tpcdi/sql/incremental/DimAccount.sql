-- after: DimCustomer

CREATE TEMPORARY TABLE AccountChanges AS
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
WHERE row_number() OVER (PARTITION BY CA_ID ORDER BY CDC_DSN DESC, filename DESC, line DESC) = 1;

-- Every other account follows its holder to a new version.
INSERT INTO AccountChanges
SELECT
    a.AccountID,
    a.SK_BrokerID,
    holder.SK_CustomerID,
    CASE WHEN holder.Status = 'Inactive' THEN 'Inactive' ELSE a.Status END AS Status,
    a.AccountDesc,
    a.TaxStatus
FROM DimCustomer AS holder
JOIN DimCustomer AS replaced ON replaced.CustomerID = holder.CustomerID AND replaced.EndDate = $batch_date
JOIN DimAccount AS a ON a.SK_CustomerID = replaced.SK_CustomerID AND a.IsCurrent
WHERE holder.BatchID = $batch
    AND NOT EXISTS (SELECT * FROM AccountChanges AS given WHERE given.AccountID = a.AccountID);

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
