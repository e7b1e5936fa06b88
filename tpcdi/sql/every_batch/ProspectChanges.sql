-- The file's rows, and how each differs from the stored one. It needs no customers, and so does not wait for them.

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
