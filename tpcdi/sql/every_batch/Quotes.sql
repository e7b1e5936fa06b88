-- SymbolID stands for the symbol across its versions, as a number is cheaper to sort and join by.
CREATE TEMPORARY TABLE Listings AS
SELECT
    SK_SecurityID, Symbol, SK_CompanyID, CompanyID, Dividend, valid_from, valid_to,
    surrogate_key_int64() OVER (PARTITION BY Symbol) AS SymbolID
FROM Securities
JOIN DimCompany USING (SK_CompanyID);

CREATE TEMPORARY VIEW Quotes AS
SELECT
    SymbolID, DM_DATE, DM_CLOSE, DM_HIGH, DM_LOW, DM_VOL,
    found_on(SK_SecurityID, 'DimSecurity', 'DM_S_SYMB', DM_S_SYMB, DM_DATE) AS SK_SecurityID,
    found(SK_DateID, 'DimDate', 'DM_DATE', DM_DATE)                         AS SK_DateID
FROM DailyMarketFile
LEFT JOIN Listings FOR VALID_TIME AS OF key_day(DM_DATE) ON Symbol = DM_S_SYMB
LEFT JOIN DimDate ON DateValue = DM_DATE;
