-- after: ProspectDates
-- Only the reviewed prospects are written anew.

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
