-- after: DimCustomer
-- Each of the two reads what the other writes.

CREATE TEMPORARY TABLE ActiveCustomers AS
SELECT DISTINCT match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
FROM DimCustomer
WHERE IsCurrent AND Status = 'Active';

CREATE TEMPORARY TABLE ProspectChanges AS
SELECT
    f.*,
    p.SK_UpdateDateID,
    (
        f.LastName, f.FirstName, f.MiddleInitial, f.Gender, f.AddressLine1, f.AddressLine2, f.PostalCode,
        f.City, f.State, f.Country, f.Phone, f.Income, f.NumberCars, f.NumberChildren, f.MaritalStatus,
        f.Age, f.CreditRating, f.OwnOrRentFlag, f.Employer, f.NumberCreditCards, f.NetWorth
    ) IS DISTINCT FROM (
        p.LastName, p.FirstName, p.MiddleInitial, p.Gender, p.AddressLine1, p.AddressLine2, p.PostalCode,
        p.City, p.State, p.Country, p.Phone, p.Income, p.NumberCars, p.NumberChildren, p.MaritalStatus,
        p.Age, p.CreditRating, p.OwnOrRentFlag, p.Employer, p.NumberCreditCards, p.NetWorth
    ) AS Differs
FROM ProspectRecords AS f
LEFT JOIN Prospect AS p USING (AgencyID);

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
