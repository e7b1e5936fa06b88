INSERT INTO Financial
SELECT
    found_on(c.SK_CompanyID, 'DimCompany', 'CoNameOrCIK', f.CoNameOrCIK, date_of(f.PTS)) AS SK_CompanyID,
    f.Year         AS FI_YEAR,
    f.Quarter      AS FI_QTR,
    f.QtrStartDate AS FI_QTR_START_DATE,
    f.Revenue      AS FI_REVENUE,
    f.Earnings     AS FI_NET_EARN,
    f.EPS          AS FI_BASIC_EPS,
    f.DilutedEPS   AS FI_DILUT_EPS,
    f.Margin       AS FI_MARGIN,
    f.Inventory    AS FI_INVENTORY,
    f.Assets       AS FI_ASSETS,
    f.Liabilities  AS FI_LIABILITY,
    f.ShOut        AS FI_OUT_BASIC,
    f.DilutedShOut AS FI_OUT_DILUT
FROM FinancialFile AS f
LEFT JOIN CompanyNames AS n ON n.CompanyName = f.CoNameOrCIK AND in_force(Since, Until, date_of(f.PTS))
LEFT JOIN DimCompany AS c
    ON c.CompanyID = coalesce(as_cik(f.CoNameOrCIK), n.CIK)
    AND in_force(c.EffectiveDate, c.EndDate, date_of(f.PTS));
