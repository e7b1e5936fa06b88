INSERT INTO Prospect
SELECT
    p.AgencyID,
    batch_date_key()       AS SK_RecordDateID,
    batch_date_key()       AS SK_UpdateDateID,
    $batch                 AS BatchID,
    c.MatchKey IS NOT NULL AS IsCustomer,
    p.* EXCLUDE (AgencyID, MatchKey)
FROM ProspectRecords AS p
LEFT JOIN ActiveCustomers AS c ON c.MatchKey = p.MatchKey;

INSERT INTO DImessages
SELECT now(), $batch, 'Prospect', 'Inserted rows', 'Status', count(*) FROM ProspectRecords;
