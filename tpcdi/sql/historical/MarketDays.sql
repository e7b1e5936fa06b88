-- What FactMarketHistory is made from: the quotes with their 52-week figures, and the reports that may count.

CREATE TEMPORARY VIEW MarketDays AS
SELECT
    *,
    max_by(DM_HIGH, DM_HIGH) OVER PastYear   AS High,
    max_by(SK_DateID, DM_HIGH) OVER PastYear AS HighDate,
    min_by(DM_LOW, DM_LOW) OVER PastYear     AS Low,
    min_by(SK_DateID, DM_LOW) OVER PastYear  AS LowDate
FROM Quotes
-- Keys are YYYYMMDD, so 9999 less is the day after the same date a year earlier, leap years included.
WINDOW PastYear AS (PARTITION BY SymbolID ORDER BY SK_DateID RANGE 9999 PRECEDING);

CREATE TEMPORARY VIEW Reports AS SELECT * FROM Financial;
