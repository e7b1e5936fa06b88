CREATE TEMPORARY VIEW Listings AS
SELECT
    *,
    nullif(ltrim(concat(
        CASE WHEN NetWorth > 1000000 OR Income > 200000 THEN '+HighValue' END,
        CASE WHEN NumberChildren > 3 OR NumberCreditCards > 5 THEN '+Expenses' END,
        CASE WHEN Age > 45 THEN '+Boomer' END,
        CASE WHEN Income < 50000 OR CreditRating < 600 OR NetWorth < 100000 THEN '+MoneyAlert' END,
        CASE WHEN NumberCars > 3 OR NumberCreditCards > 7 THEN '+Spender' END,
        CASE WHEN Age < 25 AND NetWorth > 1000000 THEN '+Inherited' END
    ), '+'), '') AS MarketingNameplate,
    fingerprint(
        LastName, FirstName, MiddleInitial, Gender, AddressLine1, AddressLine2, PostalCode, City, State,
        Country, Phone, Income, NumberCars, NumberChildren, MaritalStatus, Age, CreditRating, OwnOrRentFlag,
        Employer, NumberCreditCards, NetWorth
    ) AS Content
FROM (SELECT 1 AS Batch, $batch_date AS BatchDay, * FROM ProspectFile UNION ALL FROM LaterProspect);

-- A listing stands until the prospect is listed again.
CREATE TEMPORARY VIEW ListingSpans AS
SELECT
    AgencyID, Batch, BatchDay, CreditRating, NetWorth, MarketingNameplate,
    person(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS Person,
    lead(Batch) OVER History                                            AS NextBatch,
    lag(Content) OVER History IS NULL                                   AS IsNew,
    lag(Content) OVER History <> Content                                AS IsChanged
FROM Listings
WINDOW History AS (PARTITION BY AgencyID ORDER BY Batch);

CREATE TEMPORARY VIEW DueProspect AS
WITH Dates AS (
    SELECT AgencyID, max(Batch) AS BatchID, max(BatchDay) FILTER (WHERE IsNew OR IsChanged) AS UpdatedOn
    FROM ListingSpans
    GROUP BY AgencyID
)
SELECT
    l.* EXCLUDE (Batch, BatchDay, Content),
    BatchID,
    date_key(BatchDay)  AS SK_RecordDateID,
    date_key(UpdatedOn) AS SK_UpdateDateID
FROM Dates AS d
JOIN Listings AS l ON l.AgencyID = d.AgencyID AND l.Batch = d.BatchID;
