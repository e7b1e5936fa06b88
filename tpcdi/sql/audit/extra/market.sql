-- check 23: FactMarketHistory control total
-- rows: batches
-- Each batch's prices and volumes have the count and hash total of its DailyMarket.txt.
WITH Totals AS (
    SELECT
        BatchID,
        count(*) AS Records,
        sum(ClosePrice + 2 * DayHigh + 3 * DayLow + Volume) AS Amount
    FROM FactMarketHistory
    GROUP BY BatchID
)
SELECT
    b.Batch,
    control_total(s.Records, s.Amount) AS Expected,
    control_total(coalesce(t.Records, 0), t.Amount) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Market days'
LEFT JOIN Totals AS t ON t.BatchID = b.Batch;

-- check 24: FactMarketHistory PERatio
-- rows: 1
-- PERatio is the close over the company's earnings per share in the four quarters before, to two places. It
-- is NULL if there are no such earnings, or they sum to zero.
WITH Earnings AS (
    SELECT
        c.CompanyID,
        4 * CAST(f.FI_YEAR AS INT) + f.FI_QTR + later.Quarters AS QuarterNumber,
        sum(f.FI_BASIC_EPS) AS PerShare
    FROM DimCompany AS c
    JOIN Financial AS f ON f.SK_CompanyID = c.SK_CompanyID
    CROSS JOIN (VALUES (1), (2), (3), (4)) AS later (Quarters)
    WHERE f.FI_YEAR >= (SELECT min(SK_DateID) / 10000 - 1 FROM FactMarketHistory)
    GROUP BY 1, 2
),
Prices AS (
    SELECT c.CompanyID, 4 * year(f.DateValue) + quarter(f.DateValue) AS QuarterNumber, f.ClosePrice, f.PERatio
    FROM DimCompany AS c
    JOIN DatedMarketHistory AS f ON f.SK_CompanyID = c.SK_CompanyID
)
SELECT (SELECT count(*) FROM FactMarketHistory) AS Expected, count(*) AS Actual
FROM Earnings AS e
RIGHT JOIN Prices AS p ON p.CompanyID = e.CompanyID AND p.QuarterNumber = e.QuarterNumber
WHERE CASE
    WHEN e.PerShare <> 0 THEN is_rounded_quotient(p.PERatio, p.ClosePrice, e.PerShare)
    ELSE p.PERatio IS NULL
END;

-- check 25: FactMarketHistory earnings alerts
-- rows: batches
-- Each batch raises one alert for each row without a PERatio.
WITH Unrated AS (
    SELECT BatchID, count(*) AS Records FROM FactMarketHistory WHERE PERatio IS NULL GROUP BY BatchID
)
SELECT b.Batch, coalesce(u.Records, 0) AS Expected, count(a.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN Unrated AS u ON u.BatchID = b.Batch
LEFT JOIN Alerts AS a ON a.BatchID = b.Batch AND a.MessageText = 'No earnings for company'
GROUP BY b.Batch, u.Records;

-- check 26: FactMarketHistory Yield
-- rows: 1
-- Yield is the security's dividend as a percentage of the close, to two places, or 0 if the close is.
SELECT (SELECT count(*) FROM FactMarketHistory) AS Expected, count(*) AS Actual
FROM DimSecurity AS s
JOIN FactMarketHistory AS f ON f.SK_SecurityID = s.SK_SecurityID
WHERE CASE
    WHEN f.ClosePrice <> 0 THEN is_rounded_quotient(f.Yield, 100 * s.Dividend, f.ClosePrice)
    ELSE f.Yield = 0
END;

-- check 27: FactMarketHistory 52-week figures
-- rows: 1
-- The 52-week high and low are the symbol's extremes over the past year, each with the earliest day on which
-- it was reached. Mends standard check 114.
WITH Symbols AS (
    SELECT SK_SecurityID, min(SK_SecurityID) OVER (PARTITION BY Symbol) AS SymbolID FROM DimSecurity
),
Marks AS (
    SELECT
        s.SymbolID,
        f.SK_DateID,
        price_mark(f.DayHigh) - f.SK_DateID AS DayHigh,
        price_mark(f.DayLow) + f.SK_DateID AS DayLow,
        price_mark(f.FiftyTwoWeekHigh) - f.SK_FiftyTwoWeekHighDate AS YearHigh,
        price_mark(f.FiftyTwoWeekLow) + f.SK_FiftyTwoWeekLowDate AS YearLow
    FROM Symbols AS s
    JOIN FactMarketHistory AS f ON f.SK_SecurityID = s.SK_SecurityID
),
Verdicts AS (
    -- Date keys are YYYYMMDD, so a year back and a day on is 9999 less.
    SELECT YearHigh = max(DayHigh) OVER PastYear AND YearLow = min(DayLow) OVER PastYear AS IsRight
    FROM Marks
    WINDOW PastYear AS (PARTITION BY SymbolID ORDER BY SK_DateID RANGE BETWEEN 9999 PRECEDING AND CURRENT ROW)
)
SELECT (SELECT count(*) FROM FactMarketHistory) AS Expected, count(*) AS Actual FROM Verdicts WHERE IsRight;
