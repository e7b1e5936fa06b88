-- check 109: FactMarketHistory row count
-- rows: batches
-- Each batch adds one row for each DailyMarket record.
SELECT b.Batch, b.DM_RECORDS AS Expected, v.RowCount - v.PreviousCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'FactMarketHistory';

-- check 110: FactMarketHistory batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM FactMarketHistory;

-- check 111: FactMarketHistory SK_CompanyID
-- rows: 1
-- Each row refers to a company version whose dates, both included, cover the market day.
SELECT (SELECT count(*) FROM FactMarketHistory) AS Expected, count(*) AS Actual
FROM DimCompany AS d
JOIN DatedMarketHistory AS f ON f.SK_CompanyID = d.SK_CompanyID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedMarketHistory AS f
WHERE NOT EXISTS (
    FROM DimCompany AS d
    WHERE f.SK_CompanyID = d.SK_CompanyID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 112: FactMarketHistory SK_SecurityID
-- rows: 1
-- Each row refers to a security version whose dates, both included, cover the market day.
SELECT (SELECT count(*) FROM FactMarketHistory) AS Expected, count(*) AS Actual
FROM DimSecurity AS d
JOIN DatedMarketHistory AS f ON f.SK_SecurityID = d.SK_SecurityID
WHERE f.DateValue BETWEEN d.EffectiveDate AND d.EndDate;
-- offenders:
SELECT *
FROM DatedMarketHistory AS f
WHERE NOT EXISTS (
    FROM DimSecurity AS d
    WHERE f.SK_SecurityID = d.SK_SecurityID
        AND f.DateValue BETWEEN d.EffectiveDate AND d.EndDate
);

-- check 113: FactMarketHistory SK_DateID
-- rows: batches
-- Each market day is the day before one of the days of its batch.
-- offenders:
SELECT f.*
FROM BatchDays AS b
JOIN DatedMarketHistory AS f
    ON f.BatchID = b.Batch
    AND f.DateValue NOT BETWEEN b.FirstDay - INTERVAL '1 day' AND b.LastDay - INTERVAL '1 day';

-- check 114: FactMarketHistory relative dates
-- rows: 1
-- The close lies within the day's range, and that within the 52-week range. Despite its name, this check is
-- about prices.
-- offenders:
SELECT *
FROM FactMarketHistory
WHERE FiftyTwoWeekLow > DayLow OR DayLow > ClosePrice OR ClosePrice > DayHigh OR DayHigh > FiftyTwoWeekHigh;
