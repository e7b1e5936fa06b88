CREATE TEMPORARY TABLE CustomerRecords AS SELECT *, true AS NeedsTier FROM CustomerFile;

-- A row is a customer's whole new state.
APPLY CHANGES INTO temp.CustomerVersions FROM (
    SELECT
        *,
        found(ST_NAME, 'StatusType', 'C_ST_ID', C_ST_ID) AS Status,
        phone(C_CTRY_1, C_AREA_1, C_LOCAL_1, C_EXT_1)    AS Phone1,
        phone(C_CTRY_2, C_AREA_2, C_LOCAL_2, C_EXT_2)    AS Phone2,
        phone(C_CTRY_3, C_AREA_3, C_LOCAL_3, C_EXT_3)    AS Phone3
    FROM CustomerRecords
    LEFT JOIN StatusType ON ST_ID = C_ST_ID
)
KEYS (C_ID) SEQUENCE BY $batch_date, CDC_DSN, place_in($Customer);
