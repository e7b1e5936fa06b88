-- check 5: DimCustomer versions
-- rows: batches
-- Each batch makes exactly one version for each customer and day with a change.
SELECT b.Batch, s.Records AS Expected, count(c.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Customer versions'
LEFT JOIN DimCustomer AS c ON c.BatchID = b.Batch
GROUP BY b.Batch, s.Records;

-- check 6: DimCustomer recounted age range alerts
-- rows: batches - 1
-- Each update raises one alert for each birth date out of range in Customer.txt, whatever the answer key
-- says.
SELECT b.Batch, s.Records AS Expected, count(a.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Birth dates out of range'
LEFT JOIN Alerts AS a ON a.BatchID = b.Batch AND a.MessageText = 'DOB out of range'
WHERE b.Batch > 1
GROUP BY b.Batch, s.Records;

-- check 7: DimCustomer missing values
-- rows: 1
-- Gender is never NULL, and missing text is NULL rather than empty. The standard checks let both pass.
SELECT 0 AS Expected, count(*) AS Actual
FROM DimCustomer
WHERE Gender IS NULL
    OR '' IN (MiddleInitial, AddressLine2, Country, Phone1, Phone2, Phone3, Email2, MarketingNameplate);

-- check 8: DimCustomer prospect columns
-- rows: 1
-- Each current customer holds the four columns of the matching prospect, or four NULLs. Of several matches
-- the one listed last wins, then the lowest AgencyID.
WITH People AS (
    SELECT *, person_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS Person
    FROM Prospect
),
Ranked AS (
    SELECT *, row_number() OVER (PARTITION BY Person ORDER BY SK_RecordDateID DESC, AgencyID) AS Place
    FROM People
)
SELECT 0 AS Expected, count(*) AS Actual
FROM DimCustomer AS c
LEFT JOIN Ranked AS p
    ON p.Place = 1
    AND p.Person = person_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
WHERE c.IsCurrent AND (
    (c.AgencyID IS DISTINCT FROM p.AgencyID)
    OR (c.CreditRating IS DISTINCT FROM p.CreditRating)
    OR (c.NetWorth IS DISTINCT FROM p.NetWorth)
    OR (c.MarketingNameplate IS DISTINCT FROM p.MarketingNameplate)
);
