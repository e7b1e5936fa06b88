-- What FactMarketHistory is made from: the quotes with their 52-week figures, and the reports that may count.

CREATE TEMPORARY TABLE NewQuotes AS SELECT *, CAST(row_number() OVER () AS BIGINT) AS QuoteID FROM Quotes;

CREATE TEMPORARY TABLE MarketDays AS
-- Keys are YYYYMMDD, so 9999 less is the day after the same date a year earlier, leap years included.
WITH PastYears AS (
    SELECT q.QuoteID, s.SK_SecurityID, q.SK_DateID - 9999 AS FirstDay, q.SK_DateID AS LastDay
    FROM NewQuotes AS q
    JOIN Listings AS s ON s.SymbolID = q.SymbolID
),
Prices AS (
    SELECT SK_SecurityID, SK_DateID, DayHigh, DayLow FROM FactMarketHistory
    UNION ALL
    SELECT SK_SecurityID, SK_DateID, DM_HIGH, DM_LOW FROM NewQuotes
),
-- Of equal prices min_by takes the lowest date, where max_by would take the highest.
Extremes AS (
    SELECT
        QuoteID,
        max(DayHigh)                AS High,
        min_by(SK_DateID, -DayHigh) AS HighDate,
        min(DayLow)                 AS Low,
        min_by(SK_DateID, DayLow)   AS LowDate
    FROM PastYears AS y
    JOIN Prices AS p ON p.SK_SecurityID = y.SK_SecurityID AND SK_DateID BETWEEN FirstDay AND LastDay
    GROUP BY QuoteID
)
SELECT q.*, High, HighDate, Low, LowDate
FROM NewQuotes AS q
JOIN Extremes AS e ON e.QuoteID = q.QuoteID;

CREATE TEMPORARY VIEW Reports AS
SELECT * FROM Financial WHERE FI_YEAR >= (SELECT year(min(DM_DATE)) - 1 FROM NewQuotes);
