-- Later steps compare date keys in place of dates, which works only if they are YYYYMMDD.

INSERT INTO DimDate
SELECT
    CASE
        WHEN SK_DateID = year(DateValue) * 10000 + month(DateValue) * 100 + day(DateValue) THEN SK_DateID
        ELSE reject(concat('field SK_DateID is ', SK_DateID, ', which is not ', DateValue, ' as YYYYMMDD'))
    END,
    * EXCLUDE (SK_DateID, filename, line)
FROM DateFile;

SELECT repeated('Date.txt', 'SK_DateID', SK_DateID) FROM DimDate GROUP BY SK_DateID HAVING count(*) > 1;
