-- A match can only change at an address where a prospect or a customer has come, gone or changed in this batch.
CREATE TEMPORARY TABLE TouchedAddresses AS
SELECT upper(AddressLine1) AS Address
FROM (
    SELECT AddressLine1 FROM ProspectChanges
    UNION ALL SELECT StoredAddress FROM ProspectChanges WHERE AgencyID IS NOT NULL OR LastBatch = $batch - 1
    UNION ALL SELECT C_ADLINE1 FROM CustomerVersions
    UNION ALL SELECT AddressLine1 FROM DimCustomer SEMI JOIN CustomerVersions ON C_ID = CustomerID WHERE IsCurrent
);

-- The prospects that change, and all others at those addresses, as they will be but for IsCustomer.
CREATE TEMPORARY TABLE ReviewedProspects AS
WITH Changed AS (
    SELECT
        AgencyID,
        NULL                                           AS SK_RecordDateID,
        CASE WHEN NOT Differs THEN SK_UpdateDateID END AS SK_UpdateDateID,
        $batch                                         AS BatchID,
        false                                          AS IsCustomer,
        * EXCLUDE (AgencyID, StoredID, StoredAddress, LastBatch, SK_UpdateDateID, Differs),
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
        ) AS MarketingNameplate
    FROM ProspectChanges
    WHERE AgencyID IS NOT NULL
),
-- One that has left the file keeps its record date.
Neighbours AS (
    SELECT p.* REPLACE (
        CASE WHEN StoredID IS NOT NULL THEN SK_RecordDateID END AS SK_RecordDateID,
        coalesce(LastBatch, $batch) AS BatchID
    )
    FROM (FROM Prospect SEMI JOIN TouchedAddresses ON Address = upper(AddressLine1)) AS p
    LEFT JOIN (SELECT StoredID, LastBatch, AgencyID AS FileID FROM ProspectChanges) ON StoredID = AgencyID
    WHERE FileID IS NULL
)
SELECT
    r.* REPLACE (
        coalesce(SK_RecordDateID, batch_date_key()) AS SK_RecordDateID,
        coalesce(SK_UpdateDateID, batch_date_key()) AS SK_UpdateDateID
    ),
    match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS MatchKey
FROM (FROM Changed UNION ALL FROM Neighbours) AS r;

-- The prospect that a customer at such an address matches. One that has left the file still counts.
CREATE TEMPORARY VIEW ProspectMatches AS
SELECT MatchKey, AgencyID, CreditRating, NetWorth, MarketingNameplate
FROM ReviewedProspects
WHERE row_number() OVER (PARTITION BY MatchKey ORDER BY SK_RecordDateID DESC, AgencyID) = 1;
