CREATE TEMPORARY MACRO dialled(country, area, number, extension) AS
    CASE WHEN number <> '' THEN concat(
        CASE WHEN area <> '' THEN concat('+' || nullif(country, '') || ' ', '(', area, ') ') END,
        number, extension
    ) END;

-- A customer's own fields after each day with a change.
CREATE TEMPORARY TABLE CustomerStates AS
WITH Days AS (
    SELECT
        a.C_ID, a.Day,
        max_by(CASE s.ActionType WHEN 'NEW' THEN 'Active' ELSE 'Inactive' END, s.Turn) AS Status
    FROM Actions AS a
    JOIN Actions AS s ON s.C_ID = a.C_ID AND s.Day <= a.Day AND s.ActionType IN ('NEW', 'INACT')
    WHERE a.ActionType IN ('NEW', 'UPDCUST', 'INACT')
    GROUP BY a.C_ID, a.Day
)
SELECT
    d.C_ID AS CustomerID, d.Day, 1 AS Batch, d.Status,
    last_sent(C_TAX_ID)                                                         AS TaxID,
    last_sent(C_L_NAME)                                                         AS LastName,
    last_sent(C_F_NAME)                                                         AS FirstName,
    last_sent(C_M_NAME)                                                         AS MiddleInitial,
    last_sent(C_GNDR)                                                           AS Gender,
    CAST(last_sent(sent(HasTier, C_TIER)) AS INT)                               AS Tier,
    CAST(last_sent(sent(HasDOB, C_DOB)) AS DATE)                                AS DOB,
    last_sent(C_ADLINE1)                                                        AS AddressLine1,
    last_sent(C_ADLINE2)                                                        AS AddressLine2,
    last_sent(C_ZIPCODE)                                                        AS PostalCode,
    last_sent(C_CITY)                                                           AS City,
    last_sent(C_STATE_PROV)                                                     AS StateProv,
    last_sent(C_CTRY)                                                           AS Country,
    last_sent(sent(HasPhone1, dialled(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1))) AS Phone1,
    last_sent(sent(HasPhone2, dialled(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2))) AS Phone2,
    last_sent(sent(HasPhone3, dialled(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3))) AS Phone3,
    last_sent(C_PRIM_EMAIL)                                                     AS Email1,
    last_sent(C_ALT_EMAIL)                                                      AS Email2,
    last_sent(C_LCL_TX_ID)                                                      AS LocalTaxID,
    last_sent(C_NAT_TX_ID)                                                      AS NationalTaxID
FROM Days AS d
JOIN Actions AS a ON a.C_ID = d.C_ID AND a.Day <= d.Day AND a.ActionType IN ('NEW', 'UPDCUST')
GROUP BY d.C_ID, d.Day, d.Status;

INSERT INTO CustomerStates
SELECT
    C_ID, BatchDay, Batch, status_name(C_ST_ID),
    C_TAX_ID, C_L_NAME, C_F_NAME, C_M_NAME, C_GNDR, C_TIER, C_DOB,
    C_ADLINE1, C_ADLINE2, C_ZIPCODE, C_CITY, C_STATE_PROV, C_CTRY,
    dialled(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1),
    dialled(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2),
    dialled(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3),
    C_EMAIL_1, C_EMAIL_2, C_LCL_TX_ID, C_NAT_TX_ID
FROM (FROM LaterCustomer QUALIFY Turn = max(Turn) OVER (PARTITION BY C_ID, Batch));

-- The state and the match that each version has. A version that the historical load closes has no match.
CREATE TEMPORARY TABLE CustomerVersions AS
WITH Spans AS (
    SELECT
        CustomerID, Day, Batch,
        person(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AS Person,
        lead(Batch) OVER (PARTITION BY CustomerID ORDER BY Day)             AS NextBatch
    FROM CustomerStates
),
AfterEachBatch AS (
    SELECT
        s.CustomerID, s.Day, s.Batch AS OwnBatch, b.BatchID, b.BatchDate,
        p.AgencyID, p.CreditRating, p.NetWorth, p.MarketingNameplate,
        fingerprint(p.AgencyID, p.CreditRating, p.NetWorth, p.MarketingNameplate) AS Match
    FROM Spans AS s
    JOIN LoadedBatches AS b ON b.BatchID >= s.Batch AND (b.BatchID < s.NextBatch) IS NOT FALSE
    LEFT JOIN ListingSpans AS p
        ON p.Person = s.Person AND b.BatchID >= p.Batch AND (b.BatchID < p.NextBatch) IS NOT FALSE
    QUALIFY row_number() OVER (PARTITION BY s.CustomerID, b.BatchID ORDER BY p.Batch DESC, p.AgencyID) = 1
)
SELECT
    CustomerID, Day, BatchID, AgencyID, CreditRating, NetWorth, MarketingNameplate,
    CASE WHEN BatchID = OwnBatch THEN Day ELSE BatchDate END AS EffectiveDate
FROM AfterEachBatch
QUALIFY BatchID = OwnBatch OR Match <> lag(Match) OVER (PARTITION BY CustomerID ORDER BY BatchID)
UNION ALL BY NAME
SELECT CustomerID, Day, Batch AS BatchID, Day AS EffectiveDate FROM Spans WHERE NextBatch = 1;

CREATE TEMPORARY VIEW DueDimCustomer AS
SELECT
    v.* EXCLUDE (Day),
    s.* EXCLUDE (CustomerID, Day, Batch, Gender, LocalTaxID, NationalTaxID),
    CASE WHEN s.Gender IN ('M', 'm') THEN 'M' WHEN s.Gender IN ('F', 'f') THEN 'F' ELSE 'U' END AS Gender,
    n.TX_NAME AS NationalTaxRateDesc,
    n.TX_RATE AS NationalTaxRate,
    l.TX_NAME AS LocalTaxRateDesc,
    l.TX_RATE AS LocalTaxRate
FROM CustomerVersions AS v
JOIN CustomerStates AS s ON s.CustomerID = v.CustomerID AND s.Day = v.Day
LEFT JOIN TaxRateFile AS n ON n.TX_ID = NationalTaxID
LEFT JOIN TaxRateFile AS l ON l.TX_ID = LocalTaxID;
