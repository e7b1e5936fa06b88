CREATE TEMPORARY TABLE TrailingEarnings AS
SELECT c.CompanyID, QuarterNumber, sum(FI_BASIC_EPS) AS EPS
FROM Reports AS r
JOIN DimCompany AS c ON c.SK_CompanyID = r.SK_CompanyID
GROUP BY c.CompanyID, QuarterNumber;

INSERT INTO FactMarketHistory
SELECT
    m.SK_SecurityID,
    s.SK_CompanyID,
    m.SK_DateID,
    round_div(DM_CLOSE, nullif(e.EPS, 0), 2)                         AS PERatio,
    coalesce(round_div(s.Dividend * 100, nullif(DM_CLOSE, 0), 2), 0) AS Yield,
    High                                                             AS FiftyTwoWeekHigh,
    HighDate                                                         AS SK_FiftyTwoWeekHighDate,
    Low                                                              AS FiftyTwoWeekLow,
    LowDate                                                          AS SK_FiftyTwoWeekLowDate,
    DM_CLOSE                                                         AS ClosePrice,
    DM_HIGH                                                          AS DayHigh,
    DM_LOW                                                           AS DayLow,
    DM_VOL                                                           AS Volume,
    $batch                                                           AS BatchID
FROM MarketDays AS m
JOIN Listings AS s ON s.SK_SecurityID = m.SK_SecurityID
LEFT JOIN TrailingEarnings AS e
    ON e.CompanyID = s.CompanyID AND e.QuarterNumber = quarter_number(year(DM_DATE), quarter(DM_DATE));

-- Earnings that sum to zero give no ratio either, but they were found.
INSERT INTO DImessages
SELECT now(), $batch, 'FactMarketHistory', 'No earnings for company', 'Alert', 'DM_S_SYMB = ' || s.Symbol
FROM FactMarketHistory AS f
JOIN Listings AS s ON s.SK_SecurityID = f.SK_SecurityID
WHERE f.BatchID = $batch AND f.PERatio IS NULL AND NOT EXISTS (
    FROM TrailingEarnings AS e
    WHERE e.EPS = 0
        AND e.CompanyID = s.CompanyID
        AND e.QuarterNumber = quarter_number(f.SK_DateID / 10000, (f.SK_DateID / 100 % 100 + 2) / 3)
);
