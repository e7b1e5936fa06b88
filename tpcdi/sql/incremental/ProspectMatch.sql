-- after: Prospect

-- Brings the prospect's columns of every current customer up to date, in place.
UPDATE DimCustomer AS c
SET
    AgencyID = m.AgencyID,
    CreditRating = m.CreditRating,
    NetWorth = m.NetWorth,
    MarketingNameplate = m.MarketingNameplate
FROM (
    SELECT c.SK_CustomerID, p.AgencyID, p.CreditRating, p.NetWorth, p.MarketingNameplate
    FROM DimCustomer AS c
    LEFT JOIN Prospect AS p
        ON match_key(p.LastName, p.FirstName, p.AddressLine1, p.AddressLine2, p.PostalCode)
            = match_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
    WHERE c.IsCurrent
        AND row_number() OVER (PARTITION BY c.SK_CustomerID ORDER BY p.SK_RecordDateID DESC, p.AgencyID) = 1
        AND (
            c.AgencyID IS DISTINCT FROM p.AgencyID
            OR c.CreditRating IS DISTINCT FROM p.CreditRating
            OR c.NetWorth IS DISTINCT FROM p.NetWorth
            OR c.MarketingNameplate IS DISTINCT FROM p.MarketingNameplate
        )
) AS m
WHERE m.SK_CustomerID = c.SK_CustomerID;
