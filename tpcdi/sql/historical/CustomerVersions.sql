-- An action gives only the fields that change, and INACT only the status. Each day with one makes a version.
APPLY CHANGES INTO temp.CustomerVersions FROM (
    SELECT
        C_ID, ChangedOn, Turn, filename, line, C_TAX_ID, C_L_NAME, C_F_NAME, C_M_NAME, C_GNDR,
        C_ADLINE1, C_ADLINE2, C_ZIPCODE, C_CITY, C_STATE_PROV, C_CTRY, C_NAT_TX_ID, C_LCL_TX_ID,
        C_PRIM_EMAIL AS C_EMAIL_1, C_ALT_EMAIL AS C_EMAIL_2,
        CASE ActionType WHEN 'NEW' THEN 'Active' END                      AS Status,
        as_sent(HasTier, C_TIER)                                          AS C_TIER,
        as_sent(HasDOB, C_DOB)                                            AS C_DOB,
        as_sent(HasPhone1, phone(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1)) AS Phone1,
        as_sent(HasPhone2, phone(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2)) AS Phone2,
        as_sent(HasPhone3, phone(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3)) AS Phone3
    FROM CustomerRecords
    UNION ALL BY NAME
    SELECT C_ID, ChangedOn, Turn, filename, line, 'Inactive' AS Status FROM Actions WHERE ActionType = 'INACT'
)
KEYS (C_ID) IGNORE NULL UPDATES SEQUENCE BY ChangedOn, Turn TRACK HISTORY ON ChangedOn;
