INSERT INTO DImessages
SELECT
    now(), $batch, 'DimCustomer', 'Invalid customer tier', 'Alert',
    concat('C_ID = ', C_ID, ', C_TIER = ', C_TIER)
FROM CustomerRecords
WHERE NeedsTier AND (C_TIER IS NULL OR C_TIER NOT IN (1, 2, 3))
UNION ALL
SELECT
    now(), $batch, 'DimCustomer', 'DOB out of range', 'Alert',
    concat('C_ID = ', C_ID, ', C_DOB = ', C_DOB)
FROM CustomerRecords
WHERE C_DOB > $batch_date OR C_DOB < $batch_date - INTERVAL '100 years';
