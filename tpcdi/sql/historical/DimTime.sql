INSERT INTO DimTime
SELECT
    CASE
        WHEN SK_TimeID
            = date_part('hour', TimeValue) * 10000
            + date_part('minute', TimeValue) * 100
            + date_part('second', TimeValue)
            THEN SK_TimeID
        ELSE reject(concat('field SK_TimeID is ', SK_TimeID, ', which is not ', TimeValue, ' as HHMMSS'))
    END,
    * EXCLUDE (SK_TimeID, filename, line)
FROM TimeFile;

SELECT repeated('Time.txt', 'SK_TimeID', SK_TimeID) FROM DimTime GROUP BY SK_TimeID HAVING count(*) > 1;
