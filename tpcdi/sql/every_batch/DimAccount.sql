UPDATE DimAccount
SET IsCurrent = false, EndDate = closing_date(EffectiveDate, 'DimAccount', AccountID)
WHERE IsCurrent AND AccountID IN (SELECT CA_ID FROM AccountVersions);

-- Each new version of the holder cuts the account's version in two.
INSERT INTO DimAccount
SELECT
    (SELECT coalesce(max(SK_AccountID) + 1, 0) FROM DimAccount)
        + surrogate_key_int64() OVER (PARTITION BY CA_ID, valid_from)          AS SK_AccountID,
    CA_ID                                                                      AS AccountID,
    found(b.SK_BrokerID, 'DimBroker', 'CA_B_ID', required(CA_B_ID, 'CA_B_ID')) AS SK_BrokerID,
    found_on(
        c.SK_CustomerID, 'DimCustomer', by_phase('C_ID', 'CA_C_ID'),
        found(C_ID, 'DimAccount', 'CA_ID', CA_ID), valid_from
    )                                                                          AS SK_CustomerID,
    found(a.Status, 'DimAccount', 'CA_ID', CA_ID)                              AS Status,
    filled(CA_NAME)                                                            AS AccountDesc,
    filled(CA_TAX_ST)                                                          AS TaxStatus,
    is_current, $batch, valid_from, valid_to
FROM AccountVersions AS a
LEFT TEMPORAL JOIN Customers AS c ON c.CustomerID = a.C_ID
LEFT JOIN DimBroker AS b ON b.BrokerID = CAST(filled(CA_B_ID) AS BIGINT);
