-- after: Quotes

-- What FactMarketHistory is made from: the quotes with their 52-week figures, and the reports that may count.

CREATE TEMPORARY TABLE NewQuotes AS SELECT * FROM Quotes;

CREATE TEMPORARY TABLE MarketDays AS
-- Keys are YYYYMMDD, so 9999 less is the day after the same date a year earlier, leap years included.
WITH Prices AS (
    SELECT s.SymbolID, f.SK_DateID, f.DayHigh, f.DayLow
    FROM FactMarketHistory AS f
    JOIN Securities AS s ON s.SK_SecurityID = f.SK_SecurityID
    WHERE f.SK_DateID >= (SELECT min(SK_DateID) - 9999 FROM NewQuotes)
    UNION ALL
    SELECT SymbolID, SK_DateID, DM_HIGH, DM_LOW FROM NewQuotes
),
-- Of equal prices min_by takes the lowest date, where max_by would take the highest.
Extremes AS (
    SELECT
        q.SymbolID,
        q.SK_DateID,
        max(p.DayHigh)                  AS High,
        min_by(p.SK_DateID, -p.DayHigh) AS HighDate,
        min(p.DayLow)                   AS Low,
        min_by(p.SK_DateID, p.DayLow)   AS LowDate
    FROM NewQuotes AS q
    JOIN Prices AS p ON p.SymbolID = q.SymbolID AND p.SK_DateID BETWEEN q.SK_DateID - 9999 AND q.SK_DateID
    GROUP BY q.SymbolID, q.SK_DateID
)
SELECT q.*, High, HighDate, Low, LowDate
FROM NewQuotes AS q
JOIN Extremes AS e ON e.SymbolID = q.SymbolID AND e.SK_DateID = q.SK_DateID;

CREATE TEMPORARY VIEW Reports AS
SELECT * FROM Financial WHERE FI_YEAR >= (SELECT year(min(DM_DATE)) - 1 FROM NewQuotes);
