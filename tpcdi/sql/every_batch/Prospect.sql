-- after: DimCustomer
-- Each of the two reads what the other writes.

CREATE TEMPORARY TABLE ActiveCustomers AS
SELECT DISTINCT match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
FROM DimCustomer
WHERE IsCurrent AND Status = 'Active';

-- Every row of the file gets a new SK_RecordDateID, so all are replaced. Those that have left it stay,
-- and only their IsCustomer still moves.
DELETE FROM Prospect WHERE AgencyID IN (SELECT AgencyID FROM ProspectRecords);

UPDATE Prospect
SET IsCustomer = NOT IsCustomer
WHERE IsCustomer <> EXISTS (
    FROM ActiveCustomers
    WHERE MatchKey = match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode)
);

INSERT INTO Prospect
SELECT
    AgencyID,
    batch_date_key()                                                 AS SK_RecordDateID,
    CASE WHEN Differs THEN batch_date_key() ELSE SK_UpdateDateID END AS SK_UpdateDateID,
    $batch                                                           AS BatchID,
    c.MatchKey IS NOT NULL                                           AS IsCustomer,
    p.* EXCLUDE (AgencyID, MatchKey, SK_UpdateDateID, Differs)
FROM ProspectChanges AS p
LEFT JOIN ActiveCustomers AS c USING (MatchKey);

INSERT INTO DImessages
SELECT now(), $batch, 'Prospect', Counted, 'Status', Figure
FROM (
    SELECT 'Source rows' AS Counted, count(*) AS Figure FROM ProspectChanges
    UNION ALL SELECT 'Inserted rows', count(*) - count(SK_UpdateDateID) FROM ProspectChanges
    UNION ALL SELECT 'Updated rows', count(SK_UpdateDateID) FROM ProspectChanges WHERE Differs
)
WHERE $batch > 1 OR Counted = 'Inserted rows';
