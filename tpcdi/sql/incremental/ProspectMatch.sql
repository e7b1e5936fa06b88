-- after: Prospect
-- Each of the two reads what the other writes.

-- The current customers whose four columns from Prospect are out of date, with the right ones.
CREATE TEMPORARY TABLE Rematched AS
SELECT c.* REPLACE (
    p.AgencyID           AS AgencyID,
    p.CreditRating       AS CreditRating,
    p.NetWorth           AS NetWorth,
    p.MarketingNameplate AS MarketingNameplate
)
FROM DimCustomer AS c
LEFT JOIN Prospect AS p
    ON match_key(p.LastName, p.FirstName, p.AddressLine1, p.AddressLine2, p.PostalCode)
        = match_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
WHERE c.IsCurrent
    AND row_number() OVER (PARTITION BY c.SK_CustomerID ORDER BY p.SK_RecordDateID DESC, p.AgencyID) = 1
    AND (c.AgencyID, c.CreditRating, c.NetWorth, c.MarketingNameplate)
        IS DISTINCT FROM (p.AgencyID, p.CreditRating, p.NetWorth, p.MarketingNameplate);

-- A version from this batch is completed. An older one gives way to a new version.
MERGE INTO DimCustomer AS c
USING Rematched AS m ON m.SK_CustomerID = c.SK_CustomerID
WHEN MATCHED AND c.BatchID = $batch THEN UPDATE SET *
WHEN MATCHED THEN UPDATE SET
    IsCurrent = false,
    EndDate = closing_date(c.EffectiveDate, 'DimCustomer', c.CustomerID);

INSERT INTO DimCustomer
SELECT * REPLACE (
    (SELECT max(SK_CustomerID) + 1 FROM DimCustomer)
        + surrogate_key_int64() OVER (PARTITION BY CustomerID) AS SK_CustomerID,
    $batch                                                     AS BatchID,
    $batch_date                                                AS EffectiveDate
)
FROM Rematched
WHERE BatchID < $batch;
