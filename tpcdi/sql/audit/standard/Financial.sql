-- check 103: Financial row count
-- rows: 1
-- The historical load reports one row for each FIN record.
SELECT (SELECT sum(Value) FROM Audit WHERE Attribute = 'FW_FIN') AS Expected, RowCount AS Actual
FROM Validations
WHERE Batch = 1 AND TableName = 'Financial';

-- check 104: Financial SK_CompanyID
-- rows: 1
-- Each row refers to a company version.
SELECT (SELECT count(*) FROM Financial) AS Expected, count(*) AS Actual
FROM DimCompany AS d
JOIN Financial AS f ON f.SK_CompanyID = d.SK_CompanyID;
-- offenders:
SELECT *
FROM Financial AS f
WHERE NOT EXISTS (
    FROM DimCompany AS d
    WHERE f.SK_CompanyID = d.SK_CompanyID
);

-- check 105: Financial FI_YEAR
-- rows: 1
-- FI_YEAR lies within the years of the historical load.
-- offenders:
SELECT f.*
FROM BatchDays AS b
CROSS JOIN Financial AS f
WHERE b.Batch = 1 AND f.FI_YEAR NOT BETWEEN year(b.FirstDay) AND year(b.LastDay);

-- check 106: Financial FI_QTR
-- rows: 1
-- FI_QTR is 1, 2, 3 or 4.
-- offenders:
SELECT * FROM Financial WHERE FI_QTR NOT IN (1, 2, 3, 4);

-- check 107: Financial FI_QTR_START_DATE
-- rows: 1
-- FI_QTR_START_DATE is the first day of quarter FI_QTR of FI_YEAR.
-- offenders:
SELECT *
FROM Financial
WHERE year(FI_QTR_START_DATE) <> FI_YEAR
    OR month(FI_QTR_START_DATE) <> 3 * CAST(FI_QTR AS INT) - 2
    OR day(FI_QTR_START_DATE) <> 1;

-- check 108: Financial EPS
-- rows: 1
-- Both earnings per share and the margin are within 0.4 of what the earnings give.
-- offenders:
SELECT *
FROM Financial
WHERE abs(round_div(FI_NET_EARN, nullif(FI_OUT_BASIC, 0), 2) - FI_BASIC_EPS) > 0.4
    OR abs(round_div(FI_NET_EARN, nullif(FI_OUT_DILUT, 0), 2) - FI_DILUT_EPS) > 0.4
    OR abs(round_div(FI_NET_EARN, nullif(FI_REVENUE, 0), 2) - FI_MARGIN) > 0.4;
