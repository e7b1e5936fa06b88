-- Only the reviewed prospects are written anew. The others get a new record date.

SELECT repeated('Prospect.csv', 'AgencyID', AgencyID)
FROM ProspectRecords GROUP BY AgencyID HAVING count(*) > 1;

DELETE FROM Prospect WHERE AgencyID IN (SELECT AgencyID FROM ReviewedProspects);

-- One that has left the file keeps its date.
UPDATE Prospect
SET SK_RecordDateID = batch_date_key(), BatchID = $batch
WHERE NOT EXISTS (FROM ProspectChanges WHERE StoredID = Prospect.AgencyID);

INSERT INTO Prospect
WITH ActiveCustomers AS (
    SELECT DISTINCT match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
    FROM DimCustomer
    SEMI JOIN TouchedAddresses ON Address = upper(AddressLine1)
    WHERE IsCurrent AND Status = 'Active'
)
SELECT p.* EXCLUDE (MatchKey) REPLACE (c.MatchKey IS NOT NULL AS IsCustomer)
FROM ReviewedProspects AS p
LEFT JOIN ActiveCustomers AS c ON c.MatchKey = p.MatchKey;

INSERT INTO DImessages
SELECT now(), $batch, 'Prospect', Counted, 'Status', Figure
FROM (
    SELECT 'Source rows' AS Counted, count(*) AS Figure FROM ProspectRecords
    UNION ALL SELECT 'Inserted rows', count(*) - count(StoredID) FROM ProspectChanges
    UNION ALL SELECT 'Updated rows', count(StoredID) FROM ProspectChanges WHERE Differs AND AgencyID IS NOT NULL
)
WHERE $batch > 1 OR Counted = 'Inserted rows';
