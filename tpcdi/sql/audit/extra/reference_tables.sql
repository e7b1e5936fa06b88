-- check 37: DimDate control total
-- rows: 1
-- DimDate has the count and hash total of Date.txt.
WITH Totals AS (
    SELECT
        count(*) AS Records,
        sum(SK_DateID + 2 * CalendarWeekID + 3 * CAST(FiscalYearID AS INT) + 4 * FiscalQtrID) AS Amount
    FROM DimDate
)
SELECT control_total(s.Records, s.Amount) AS Expected, control_total(t.Records, t.Amount) AS Actual
FROM Totals AS t
LEFT JOIN SourceTotals AS s ON s.Measure = 'Dates';

-- check 38: DimDate calendar
-- rows: 1
-- Each day occurs once, with the key, year and quarter of its date.
SELECT (SELECT count(*) FROM DimDate) AS Expected, count(DISTINCT SK_DateID) AS Actual
FROM DimDate
WHERE SK_DateID = year(DateValue) * 10000 + month(DateValue) * 100 + day(DateValue)
    AND CalendarYearID = year(DateValue)
    AND CalendarQtrID = year(DateValue) * 10 + quarter(DateValue);

-- check 39: DimTime clock
-- rows: 1
-- Each second of the day occurs once, with the key, hour, minute and second of its time.
SELECT greatest(86400, (SELECT count(*) FROM DimTime)) AS Expected, count(DISTINCT SK_TimeID) AS Actual
FROM DimTime
WHERE HourID = date_part('hour', TimeValue)
    AND MinuteID = date_part('minute', TimeValue)
    AND SecondID = date_part('second', TimeValue)
    AND SK_TimeID = CAST(HourID AS INT) * 10000 + CAST(MinuteID AS INT) * 100 + SecondID;

-- check 40: Lookup table contents
-- rows: 4
-- Industry, StatusType, TaxRate and TradeType hold exactly the records of their files. Counts the records
-- that only one side has.
WITH Entries AS (
    SELECT Measure AS TableName, Content, -1 AS Side
    FROM SourceTotals
    WHERE Measure IN ('Industry', 'StatusType', 'TaxRate', 'TradeType')
    UNION ALL
    SELECT 'Industry', concat_ws('|', IN_ID, IN_NAME, IN_SC_ID), 1 FROM Industry
    UNION ALL
    SELECT 'StatusType', concat_ws('|', ST_ID, ST_NAME), 1 FROM StatusType
    UNION ALL
    SELECT 'TaxRate', concat_ws('|', TX_ID, TX_NAME, CAST(TX_RATE AS VARCHAR)), 1 FROM TaxRate
    UNION ALL
    SELECT
        'TradeType',
        concat_ws('|', TT_ID, TT_NAME, CAST(TT_IS_SELL AS VARCHAR), CAST(TT_IS_MRKT AS VARCHAR)),
        1
    FROM TradeType
),
Balances AS (
    SELECT TableName, sum(Side) AS Surplus FROM Entries GROUP BY TableName, Content
)
SELECT TableName AS Subject, 0 AS Expected, count(*) FILTER (WHERE Surplus <> 0) AS Actual
FROM Balances
GROUP BY TableName;
