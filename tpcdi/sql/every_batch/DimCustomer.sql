-- The versions that the batch has made, and one for each other customer whose matching prospect has changed.
CREATE TEMPORARY TABLE NewCustomers AS
WITH Changed AS (
    SELECT
        NULL AS SK_CustomerID, C_ID,
        required(C_TAX_ID, 'C_TAX_ID'),
        found(Status, 'DimCustomer', 'C_ID', C_ID),
        required(C_L_NAME, 'C_L_NAME'), required(C_F_NAME, 'C_F_NAME'), filled(C_M_NAME),
        gender(C_GNDR), CAST(filled(C_TIER) AS TINYINT), CAST(required(C_DOB, 'C_DOB') AS DATE),
        required(C_ADLINE1, 'C_ADLINE1'), filled(C_ADLINE2), required(C_ZIPCODE, 'C_ZIPCODE'),
        required(C_CITY, 'C_CITY'), required(C_STATE_PROV, 'C_STATE_PROV'), filled(C_CTRY),
        filled(Phone1), filled(Phone2), filled(Phone3), filled(C_EMAIL_1), filled(C_EMAIL_2),
        national_tax.TX_NAME, national_tax.TX_RATE, local_tax.TX_NAME, local_tax.TX_RATE,
        NULL AS AgencyID, NULL AS CreditRating, NULL AS NetWorth, NULL AS MarketingNameplate,
        is_current, $batch, valid_from, valid_to
    FROM CustomerVersions
    LEFT JOIN TaxRate AS national_tax ON national_tax.TX_ID = C_NAT_TX_ID
    LEFT JOIN TaxRate AS local_tax ON local_tax.TX_ID = C_LCL_TX_ID
),
Unchanged AS (
    SELECT * REPLACE ($batch AS BatchID, $batch_date AS EffectiveDate)
    FROM DimCustomer
    SEMI JOIN TouchedAddresses ON Address = upper(AddressLine1)
    ANTI JOIN CustomerVersions ON C_ID = CustomerID
    WHERE IsCurrent
)
SELECT c.* REPLACE (
    p.AgencyID AS AgencyID, p.CreditRating AS CreditRating, p.NetWorth AS NetWorth,
    p.MarketingNameplate AS MarketingNameplate
)
FROM (FROM Unchanged UNION ALL FROM Changed) AS c
LEFT JOIN ProspectMatches AS p
    ON p.MatchKey = match_key(LastName, FirstName, AddressLine1, AddressLine2, PostalCode) AND IsCurrent
WHERE SK_CustomerID IS NULL
    OR (c.AgencyID, c.CreditRating, c.NetWorth, c.MarketingNameplate)
        IS DISTINCT FROM (p.AgencyID, p.CreditRating, p.NetWorth, p.MarketingNameplate);

UPDATE DimCustomer
SET IsCurrent = false, EndDate = closing_date(EffectiveDate, 'DimCustomer', CustomerID)
WHERE IsCurrent AND CustomerID IN (SELECT CustomerID FROM NewCustomers);

INSERT INTO DimCustomer
SELECT
    (SELECT coalesce(max(SK_CustomerID) + 1, 0) FROM DimCustomer)
        + surrogate_key_int64() OVER (PARTITION BY SK_CustomerID IS NOT NULL, CustomerID, EffectiveDate),
    * EXCLUDE (SK_CustomerID)
FROM NewCustomers;
