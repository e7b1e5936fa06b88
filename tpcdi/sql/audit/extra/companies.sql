-- check 227: DimCompany IsCurrent
-- rows: 1
-- IsCurrent is true exactly for the versions that last to the end of time.
SELECT RowCount AS Expected, RightlyFlagged AS Actual FROM Histories WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE IsCurrent <> (EndDate = end_of_time());

-- check 228: DimCompany isLowGrade
-- rows: 1
-- isLowGrade is false for a rating that starts with A or BBB, true for any other, and NULL without one.
-- offenders:
SELECT *
FROM DimCompany
WHERE (isLowGrade IS DISTINCT FROM (SPrating NOT LIKE 'A%' AND SPrating NOT LIKE 'BBB%'));

-- check 229: FINWIRE dimensions unchanged by updates
-- rows: 1
-- Every company and security version comes from the historical load, and starts and ends within its days
-- unless it is still open. Mends standard checks 60 and 72, which find no rows in the updates.
-- offenders:
SELECT v.*
FROM (
    SELECT 'DimCompany' AS TableName, SK_CompanyID AS SurrogateKey, BatchID, EffectiveDate, EndDate
    FROM DimCompany
    UNION ALL
    SELECT 'DimSecurity', SK_SecurityID, BatchID, EffectiveDate, EndDate FROM DimSecurity
) AS v
JOIN BatchDays AS b ON b.Batch = 1
WHERE (
    v.BatchID = 1
    AND v.EffectiveDate BETWEEN b.FirstDay AND b.LastDay
    AND (v.EndDate <= b.LastDay OR v.EndDate = end_of_time())
) IS NOT TRUE;

-- check 230: Financial exact ratios
-- rows: 1
-- Both earnings per share and the margin are within 0.01 of what the earnings give. Mends standard check 108.
-- offenders:
SELECT *
FROM Financial
WHERE abs(FI_BASIC_EPS * FI_OUT_BASIC - FI_NET_EARN) > 0.01 * abs(FI_OUT_BASIC)
    OR abs(FI_DILUT_EPS * FI_OUT_DILUT - FI_NET_EARN) > 0.01 * abs(FI_OUT_DILUT)
    OR abs(FI_MARGIN * FI_REVENUE - FI_NET_EARN) > 0.01 * abs(FI_REVENUE);

-- check 231: Financial quarters
-- rows: 1
-- No company has two reports for one quarter.
-- offenders:
SELECT c.CompanyID, f.FI_YEAR, f.FI_QTR, count(*) AS Reports
FROM DimCompany AS c
JOIN Financial AS f ON f.SK_CompanyID = c.SK_CompanyID
GROUP BY c.CompanyID, f.FI_YEAR, f.FI_QTR
HAVING count(*) > 1;
