-- SymbolID stands for the symbol across its versions, as a number is cheaper to sort and join by.
CREATE TEMPORARY TABLE Securities AS
SELECT
    s.SK_SecurityID, s.Symbol, s.SK_CompanyID, c.CompanyID, s.Dividend,
    s.IsCurrent, s.EffectiveDate, s.EndDate,
    surrogate_key_int64() OVER (PARTITION BY s.Symbol) AS SymbolID
FROM DimSecurity AS s
JOIN DimCompany AS c ON c.SK_CompanyID = s.SK_CompanyID;

CREATE TEMPORARY VIEW Quotes AS
SELECT
    s.SymbolID,
    found_on(s.SK_SecurityID, 'DimSecurity', 'DM_S_SYMB', DM_S_SYMB, DM_DATE) AS SK_SecurityID,
    found(d.SK_DateID, 'DimDate', 'DM_DATE', DM_DATE)                         AS SK_DateID,
    DM_DATE, DM_CLOSE, DM_HIGH, DM_LOW, DM_VOL
FROM DailyMarketFile
LEFT JOIN Securities AS s
    ON s.Symbol = DM_S_SYMB
    AND CASE WHEN $batch = 1 THEN in_force(s.EffectiveDate, s.EndDate, DM_DATE) ELSE s.IsCurrent END
LEFT JOIN DimDate AS d ON d.DateValue = DM_DATE;
