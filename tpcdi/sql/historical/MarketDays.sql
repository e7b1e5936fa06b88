-- after: FactWatches
-- What FactMarketHistory is made from: the quotes with their 52-week figures, and the reports that may count.

CREATE TEMPORARY VIEW MarketDays AS
SELECT *, Peak.Price AS High, Peak.Day AS HighDate, Trough.Price AS Low, Trough.Day AS LowDate
FROM (
    SELECT
        *,
        max_by({Price: DM_HIGH, Day: SK_DateID}, DM_HIGH) OVER PastYear AS Peak,
        min_by({Price: DM_LOW, Day: SK_DateID}, DM_LOW) OVER PastYear   AS Trough
    FROM Quotes
    -- Keys are YYYYMMDD, so 9999 less is the day after the same date a year earlier, leap years included.
    WINDOW PastYear AS (PARTITION BY SymbolID ORDER BY SK_DateID RANGE 9999 PRECEDING)
);

-- A report counts towards the trailing earnings of each of the four quarters after its own.
CREATE TEMPORARY VIEW Reports AS
SELECT SK_CompanyID, FI_BASIC_EPS, quarter_number(FI_YEAR, FI_QTR) + Later AS QuarterNumber
FROM Financial
CROSS JOIN (VALUES (1), (2), (3), (4)) AS Quarters (Later);
