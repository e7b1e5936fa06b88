CREATE TEMPORARY TABLE CustomerRecords AS
SELECT *, true AS NeedsTier FROM CustomerFile;

UPDATE DimCustomer
SET IsCurrent = false, EndDate = closing_date(EffectiveDate, 'DimCustomer', CustomerID)
WHERE IsCurrent AND CustomerID IN (SELECT C_ID FROM CustomerRecords);

-- The step ProspectMatch fills the four columns that come from Prospect.
INSERT INTO DimCustomer
SELECT
    (SELECT coalesce(max(SK_CustomerID) + 1, 0) FROM DimCustomer)
        + surrogate_key_int64() OVER (PARTITION BY C_ID) AS SK_CustomerID,
    C_ID                                                 AS CustomerID,
    C_TAX_ID                                             AS TaxID,
    found(ST_NAME, 'StatusType', 'C_ST_ID', C_ST_ID)     AS Status,
    C_L_NAME                                             AS LastName,
    C_F_NAME                                             AS FirstName,
    C_M_NAME                                             AS MiddleInitial,
    gender(C_GNDR)                                       AS Gender,
    C_TIER                                               AS Tier,
    C_DOB                                                AS DOB,
    C_ADLINE1                                            AS AddressLine1,
    C_ADLINE2                                            AS AddressLine2,
    C_ZIPCODE                                            AS PostalCode,
    C_CITY                                               AS City,
    C_STATE_PROV                                         AS StateProv,
    C_CTRY                                               AS Country,
    phone(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1)        AS Phone1,
    phone(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2)        AS Phone2,
    phone(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3)        AS Phone3,
    C_EMAIL_1                                            AS Email1,
    C_EMAIL_2                                            AS Email2,
    national_tax.TX_NAME                                 AS NationalTaxRateDesc,
    national_tax.TX_RATE                                 AS NationalTaxRate,
    local_tax.TX_NAME                                    AS LocalTaxRateDesc,
    local_tax.TX_RATE                                    AS LocalTaxRate,
    NULL                                                 AS AgencyID,
    NULL                                                 AS CreditRating,
    NULL                                                 AS NetWorth,
    NULL                                                 AS MarketingNameplate,
    true                                                 AS IsCurrent,
    $batch                                               AS BatchID,
    $batch_date                                          AS EffectiveDate,
    end_of_time()                                        AS EndDate
FROM CustomerRecords
LEFT JOIN StatusType ON ST_ID = C_ST_ID
LEFT JOIN TaxRate AS national_tax ON national_tax.TX_ID = C_NAT_TX_ID
LEFT JOIN TaxRate AS local_tax ON local_tax.TX_ID = C_LCL_TX_ID
WHERE row_number() OVER (PARTITION BY C_ID ORDER BY CDC_DSN DESC, place_in($Customer) DESC) = 1;
