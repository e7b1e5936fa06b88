-- What FactMarketHistory is made from: the quotes with their 52-week figures, and the reports that may count.

CREATE TEMPORARY TABLE NewQuotes AS SELECT *, CAST(row_number() OVER () AS BIGINT) AS QuoteID FROM Quotes;

-- A symbol's latest row stands for all its stored prices, if it has seen them and its extremes are still within the year.
-- A batch has the quotes of the day before, so the rows of two days ago are the last that are stored.
-- Keys are YYYYMMDD, so 9999 less is the day after the same date a year earlier, leap years included.
CREATE TEMPORARY TABLE Summaries AS
FROM (
    SELECT
        SymbolID, SK_SecurityID, SK_DateID, BatchID, FiftyTwoWeekHigh AS High, FiftyTwoWeekLow AS Low,
        SK_FiftyTwoWeekHighDate AS HighDate, SK_FiftyTwoWeekLowDate AS LowDate
    FROM FactMarketHistory JOIN Listings USING (SK_SecurityID)
    WHERE SK_DateID >= CAST(strftime($batch_date - 2, '%Y%m%d') AS INT)
    QUALIFY row_number() OVER (PARTITION BY SymbolID ORDER BY SK_DateID DESC, BatchID DESC) = 1
)
JOIN (SELECT SymbolID, min(SK_DateID) AS FirstNew, max(SK_DateID) AS LastNew FROM NewQuotes GROUP BY ALL)
    USING (SymbolID)
WHERE BatchID = $batch - 1 AND SK_DateID <= FirstNew AND least(HighDate, LowDate) >= LastNew - 9999;

CREATE TEMPORARY TABLE MarketDays AS
WITH PastYears AS (
    SELECT q.QuoteID, s.SK_SecurityID, q.SK_DateID - 9999 AS FirstDay, q.SK_DateID AS LastDay
    FROM NewQuotes AS q
    JOIN Listings AS s ON s.SymbolID = q.SymbolID
),
Prices AS (
    SELECT SK_SecurityID, SK_DateID, DayHigh, DayLow
    FROM FactMarketHistory SEMI JOIN (FROM Listings ANTI JOIN Summaries USING (SymbolID)) USING (SK_SecurityID)
    UNION ALL SELECT SK_SecurityID, HighDate, High, NULL FROM Summaries
    UNION ALL SELECT SK_SecurityID, LowDate, NULL, Low FROM Summaries
    UNION ALL SELECT SK_SecurityID, SK_DateID, DM_HIGH, DM_LOW FROM NewQuotes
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

-- Those of the four quarters before each quarter that has new quotes.
CREATE TEMPORARY VIEW Reports AS
SELECT SK_CompanyID, FI_BASIC_EPS, QuarterNumber
FROM (SELECT DISTINCT quarter_number(year(DM_DATE), quarter(DM_DATE)) AS QuarterNumber FROM NewQuotes)
CROSS JOIN (VALUES (1), (2), (3), (4)) AS Quarters (Earlier)
JOIN Financial ON quarter_number(FI_YEAR, FI_QTR) = QuarterNumber - Earlier
WHERE FI_YEAR >= (SELECT year(min(DM_DATE)) - 1 FROM NewQuotes);
