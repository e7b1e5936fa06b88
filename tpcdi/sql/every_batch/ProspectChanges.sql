-- Prospect.csv comes whole each day. This keeps the few rows that are new, changed or back after an absence.
-- A prospect that the file lacks gets a row too, with NULL in all of the file's columns.

CREATE TEMPORARY TABLE ProspectRecords AS FROM ProspectFile;

CREATE TEMPORARY TABLE ProspectChanges AS
FROM (
    SELECT
        f.*, p.AgencyID AS StoredID, p.AddressLine1 AS StoredAddress, p.BatchID AS LastBatch, p.SK_UpdateDateID,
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
    FULL JOIN Prospect AS p ON p.AgencyID = f.AgencyID
)
WHERE Differs OR LastBatch < $batch - 1;
