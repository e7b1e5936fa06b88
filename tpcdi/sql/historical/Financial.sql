INSERT INTO Financial
SELECT
    found_on(c.SK_CompanyID, 'DimCompany', 'CoNameOrCIK', CoNameOrCIK, date_of(PTS)),
    Year, Quarter, QtrStartDate, Revenue, Earnings, EPS, DilutedEPS, Margin,
    Inventory, Assets, Liabilities, ShOut, DilutedShOut
FROM FinancialFile
ASOF LEFT JOIN CompanyNames AS n ON n.CompanyName = CoNameOrCIK AND date_of(PTS) >= n.Since
LEFT JOIN Companies FOR VALID_TIME AS OF date_of(PTS) AS c
    ON c.CompanyID = coalesce(as_cik(CoNameOrCIK), n.CIK);
