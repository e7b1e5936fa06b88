-- check 243: DimDate calendar
-- rows: 1
-- Each day occurs once, with the key, year and quarter of its date.
SELECT (SELECT count(*) FROM DimDate) AS Expected, count(DISTINCT SK_DateID) AS Actual
FROM DimDate
WHERE SK_DateID = year(DateValue) * 10000 + month(DateValue) * 100 + day(DateValue)
    AND CalendarYearID = year(DateValue)
    AND CalendarQtrID = year(DateValue) * 10 + quarter(DateValue);
-- offenders:
SELECT *
FROM DimDate
WHERE NOT (
    SK_DateID = year(DateValue) * 10000 + month(DateValue) * 100 + day(DateValue)
    AND CalendarYearID = year(DateValue)
    AND CalendarQtrID = year(DateValue) * 10 + quarter(DateValue)
);

-- check 244: DimTime clock
-- rows: 1
-- Each second of the day occurs once, with the key, hour, minute and second of its time.
SELECT greatest(86400, (SELECT count(*) FROM DimTime)) AS Expected, count(DISTINCT SK_TimeID) AS Actual
FROM DimTime
WHERE HourID = date_part('hour', TimeValue)
    AND MinuteID = date_part('minute', TimeValue)
    AND SecondID = date_part('second', TimeValue)
    AND SK_TimeID = CAST(HourID AS INT) * 10000 + CAST(MinuteID AS INT) * 100 + SecondID;
-- offenders:
SELECT *
FROM DimTime
WHERE NOT (
    HourID = date_part('hour', TimeValue)
    AND MinuteID = date_part('minute', TimeValue)
    AND SecondID = date_part('second', TimeValue)
    AND SK_TimeID = CAST(HourID AS INT) * 10000 + CAST(MinuteID AS INT) * 100 + SecondID
);
