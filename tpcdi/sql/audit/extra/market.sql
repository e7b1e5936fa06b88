-- check 232: FactMarketHistory PERatio
-- rows: 1
-- PERatio is the close over the company's earnings per share in the four quarters before, to two places. It
-- is NULL if there are no such earnings, or they sum to zero.
-- offenders:
SELECT SK_SecurityID, SK_DateID, ClosePrice, TrailingEPS, PERatio
FROM PricesWithEarnings
WHERE CASE
    WHEN TrailingEPS <> 0 THEN is_rounded_quotient(PERatio, ClosePrice, TrailingEPS) IS NOT TRUE
    ELSE PERatio IS NOT NULL
END;

-- check 233: FactMarketHistory earnings alerts
-- rows: batches
-- Each batch raises one alert, which names the symbol, for each market row whose company has no report in the
-- four quarters before. Counts the symbols whose alerts are too many or too few.
-- offenders:
SELECT BatchID, MessageData, sum(Due) AS AlertsDue, sum(Raised) AS AlertsRaised
FROM (
    SELECT f.BatchID, 'DM_S_SYMB = ' || s.Symbol AS MessageData, 1 AS Due, 0 AS Raised
    FROM DimSecurity AS s
    JOIN PricesWithEarnings AS f ON f.SK_SecurityID = s.SK_SecurityID
    WHERE f.TrailingEPS IS NULL
    UNION ALL
    SELECT BatchID, MessageData, 0, 1
    FROM DImessages
    WHERE (MessageSource, MessageText, MessageType)
        = ('FactMarketHistory', 'No earnings for company', 'Alert')
)
GROUP BY BatchID, MessageData
HAVING sum(Due) <> sum(Raised);

-- check 234: FactMarketHistory Yield
-- rows: 1
-- Yield is the security's dividend as a percentage of the close, to two places, or 0 if the close is.
-- offenders:
SELECT s.Symbol, f.SK_DateID, s.Dividend, f.ClosePrice, f.Yield
FROM DimSecurity AS s
JOIN FactMarketHistory AS f ON f.SK_SecurityID = s.SK_SecurityID
WHERE NOT CASE
    WHEN f.ClosePrice <> 0 THEN is_rounded_quotient(f.Yield, 100 * s.Dividend, f.ClosePrice)
    ELSE f.Yield = 0
END;

-- check 235: FactMarketHistory 52-week figures
-- rows: 1
-- The 52-week high and low are the symbol's extremes over the past year, each with the earliest day on which
-- it was reached. Mends standard check 114.
-- offenders:
WITH Symbols AS (
    SELECT SK_SecurityID, min(SK_SecurityID) OVER (PARTITION BY Symbol) AS SymbolID FROM DimSecurity
)
SELECT
    f.SK_SecurityID, SK_DateID,
    FiftyTwoWeekHigh, SK_FiftyTwoWeekHighDate, FiftyTwoWeekLow, SK_FiftyTwoWeekLowDate
FROM Symbols AS s
JOIN FactMarketHistory AS f ON f.SK_SecurityID = s.SK_SecurityID
-- Date keys are YYYYMMDD, so a year back and a day on is 9999 less.
WINDOW PastYear AS (PARTITION BY SymbolID ORDER BY SK_DateID RANGE BETWEEN 9999 PRECEDING AND CURRENT ROW)
QUALIFY price_mark(FiftyTwoWeekHigh) - SK_FiftyTwoWeekHighDate
        <> max(price_mark(DayHigh) - SK_DateID) OVER PastYear
    OR price_mark(FiftyTwoWeekLow) + SK_FiftyTwoWeekLowDate
        <> min(price_mark(DayLow) + SK_DateID) OVER PastYear;
