-- Prospect.csv, read once for Prospect and DimCustomer.

CREATE TEMPORARY TABLE ProspectRecords AS
SELECT
    *,
    nullif(
        concat_ws(
            '+',
            CASE WHEN NetWorth > 1000000 OR Income > 200000 THEN 'HighValue' END,
            CASE WHEN NumberChildren > 3 OR NumberCreditCards > 5 THEN 'Expenses' END,
            CASE WHEN Age > 45 THEN 'Boomer' END,
            CASE WHEN Income < 50000 OR CreditRating < 600 OR NetWorth < 100000 THEN 'MoneyAlert' END,
            CASE WHEN NumberCars > 3 OR NumberCreditCards > 7 THEN 'Spender' END,
            CASE WHEN Age < 25 AND NetWorth > 1000000 THEN 'Inherited' END
        ),
        ''
    ) AS MarketingNameplate,
    match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
FROM ProspectFile;

SELECT repeated('Prospect.csv', 'AgencyID', AgencyID)
FROM ProspectRecords GROUP BY AgencyID HAVING count(*) > 1;

-- The prospect that a customer matches. One that has left the file still counts.
CREATE TEMPORARY VIEW ProspectMatches AS
SELECT MatchKey, AgencyID, CreditRating, NetWorth, MarketingNameplate
FROM (
    SELECT *, batch_date_key() AS SK_RecordDateID FROM ProspectRecords
    UNION ALL BY NAME
    SELECT *, match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
    FROM Prospect ANTI JOIN ProspectRecords USING (AgencyID)
)
WHERE row_number() OVER (PARTITION BY MatchKey ORDER BY SK_RecordDateID DESC, AgencyID) = 1;
