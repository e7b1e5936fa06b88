INSERT INTO DimCustomer
WITH States AS (
    SELECT
        C_ID, ChangedOn, Turn, filename, line,
        latest(CASE ActionType WHEN 'NEW' THEN 'Active' WHEN 'INACT' THEN 'Inactive' END) AS Status,
        latest(C_TAX_ID)                                                                  AS TaxID,
        latest(C_L_NAME)                                                                  AS LastName,
        latest(C_F_NAME)                                                                  AS FirstName,
        latest(C_M_NAME)                                                                  AS MiddleInitial,
        latest(C_GNDR)                                                                    AS Gender,
        CAST(latest(as_sent(HasTier, C_TIER)) AS TINYINT)                                 AS Tier,
        CAST(latest(as_sent(HasDOB, C_DOB)) AS DATE)                                      AS DOB,
        latest(C_ADLINE1)                                                                 AS AddressLine1,
        latest(C_ADLINE2)                                                                 AS AddressLine2,
        latest(C_ZIPCODE)                                                                 AS PostalCode,
        latest(C_CITY)                                                                    AS City,
        latest(C_STATE_PROV)                                                              AS StateProv,
        latest(C_CTRY)                                                                    AS Country,
        latest(as_sent(HasPhone1, phone(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1)))         AS Phone1,
        latest(as_sent(HasPhone2, phone(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2)))         AS Phone2,
        latest(as_sent(HasPhone3, phone(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3)))         AS Phone3,
        latest(C_PRIM_EMAIL)                                                              AS Email1,
        latest(C_ALT_EMAIL)                                                               AS Email2,
        latest(C_NAT_TX_ID)                                                               AS NationalTaxID,
        latest(C_LCL_TX_ID)                                                               AS LocalTaxID
    FROM (FROM CustomerRecords UNION ALL BY NAME FROM Inactivations)
    WINDOW SoFar AS (PARTITION BY C_ID ORDER BY Turn ROWS UNBOUNDED PRECEDING)
),
-- The last state of each day.
Versions AS (
    SELECT *, lead(ChangedOn) OVER (PARTITION BY C_ID ORDER BY Turn) AS ReplacedOn
    FROM States
    WHERE ChangedOn IS DISTINCT FROM lead(ChangedOn) OVER (PARTITION BY C_ID ORDER BY Turn)
),
Matches AS (
    SELECT
        MatchKey,
        min(AgencyID)                        AS AgencyID,
        min_by(CreditRating, AgencyID)       AS CreditRating,
        min_by(NetWorth, AgencyID)           AS NetWorth,
        min_by(MarketingNameplate, AgencyID) AS MarketingNameplate
    FROM ProspectRecords
    GROUP BY MatchKey
)
SELECT
    surrogate_key_int64() OVER (PARTITION BY C_ID, ChangedOn) AS SK_CustomerID,
    C_ID                                                      AS CustomerID,
    not_empty(TaxID, 'C_TAX_ID')                              AS TaxID,
    found(Status, 'DimCustomer', 'C_ID', C_ID)                AS Status,
    not_empty(LastName, 'C_L_NAME')                           AS LastName,
    not_empty(FirstName, 'C_F_NAME')                          AS FirstName,
    MiddleInitial,
    gender(Gender)                                            AS Gender,
    Tier,
    not_empty(DOB, 'C_DOB')                                   AS DOB,
    not_empty(AddressLine1, 'C_ADLINE1')                      AS AddressLine1,
    AddressLine2,
    not_empty(PostalCode, 'C_ZIPCODE')                        AS PostalCode,
    not_empty(City, 'C_CITY')                                 AS City,
    not_empty(StateProv, 'C_STATE_PROV')                      AS StateProv,
    Country,
    Phone1, Phone2, Phone3,
    Email1, Email2,
    national_tax.TX_NAME                                      AS NationalTaxRateDesc,
    national_tax.TX_RATE                                      AS NationalTaxRate,
    local_tax.TX_NAME                                         AS LocalTaxRateDesc,
    local_tax.TX_RATE                                         AS LocalTaxRate,
    m.AgencyID, m.CreditRating, m.NetWorth, m.MarketingNameplate,
    ReplacedOn IS NULL                                        AS IsCurrent,
    $batch                                                    AS BatchID,
    ChangedOn                                                 AS EffectiveDate,
    coalesce(ReplacedOn, end_of_time())                       AS EndDate
FROM Versions
LEFT JOIN TaxRate AS national_tax ON national_tax.TX_ID = NationalTaxID
LEFT JOIN TaxRate AS local_tax ON local_tax.TX_ID = LocalTaxID
LEFT JOIN Matches AS m
    ON m.MatchKey = match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode)
    AND ReplacedOn IS NULL;
