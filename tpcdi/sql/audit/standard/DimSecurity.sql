-- check 52: DimSecurity row count
-- rows: 1
-- The historical load reports at least as many versions as the answer key has SEC records.
SELECT b.Batch, at_least(b.FW_SEC) AS Expected, v.RowCount AS Actual, v.RowCount >= b.FW_SEC AS Passed
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'DimSecurity'
WHERE b.Batch = 1;

-- check 53: DimSecurity distinct keys
-- rows: 1
-- No two rows share a surrogate key.
SELECT RowCount AS Expected, SurrogateKeys AS Actual FROM Histories WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE count(*) OVER (PARTITION BY SK_SecurityID) > 1;

-- check 54: DimSecurity EndDate
-- rows: 1
-- Each version ends where another of the same security starts, or at the end of time.
SELECT RowCount AS Expected, Successions + OpenVersions AS Actual
FROM Histories
WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE EndDate <> lead(EffectiveDate, 1, end_of_time()) OVER (PARTITION BY Symbol ORDER BY EffectiveDate);

-- check 55: DimSecurity Overlap
-- rows: 1
-- No version starts while another of the same security is in force.
SELECT 0 AS Expected, Collisions AS Actual FROM Histories WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE EffectiveDate < lag(EndDate) OVER (PARTITION BY Symbol ORDER BY EffectiveDate);

-- check 56: DimSecurity End of Time
-- rows: 1
-- As many versions last to the end of time as there are securities.
SELECT BusinessKeys AS Expected, OpenVersions AS Actual FROM Histories WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE count(*) FILTER (WHERE EndDate = end_of_time()) OVER (PARTITION BY Symbol) <> 1;

-- check 57: DimSecurity consolidation
-- rows: 1
-- No version ends on the day it starts: the changes of one day make one version.
SELECT 0 AS Expected, EmptyVersions AS Actual FROM Histories WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE EffectiveDate = EndDate;

-- check 58: DimSecurity batches
-- rows: 1
-- The table has rows, all from batch 1.
SELECT
    batch_span(1, 1) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DimSecurity;
-- offenders:
SELECT * FROM DimSecurity WHERE BatchID <> 1;

-- check 59: DimSecurity IsCurrent
-- rows: 1
-- IsCurrent is true exactly for the versions that last to the end of time.
SELECT RowCount AS Expected, RightlyFlagged AS Actual FROM Histories WHERE TableName = 'DimSecurity';
-- offenders:
SELECT SK_SecurityID, Symbol, EffectiveDate, EndDate, IsCurrent
FROM DimSecurity
WHERE IsCurrent <> (EndDate = end_of_time());

-- check 60: DimSecurity EffectiveDate
-- rows: batches
-- Each version starts within the days of the batch that made it.
-- offenders:
SELECT v.*
FROM BatchDays AS b
JOIN DimSecurity AS v ON v.BatchID = b.Batch AND v.EffectiveDate NOT BETWEEN b.FirstDay AND b.LastDay;

-- check 61: DimSecurity Status
-- rows: 1
-- Status is Active or Inactive.
-- offenders:
SELECT * FROM DimSecurity WHERE Status NOT IN ('Active', 'Inactive');

-- check 62: DimSecurity SK_CompanyID
-- rows: 1
-- Each version lies within the company version that it refers to.
SELECT (SELECT count(*) FROM DimSecurity) AS Expected, count(*) AS Actual
FROM DimCompany AS d
JOIN DimSecurity AS v ON v.SK_CompanyID = d.SK_CompanyID
WHERE d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate;
-- offenders:
SELECT *
FROM DimSecurity AS v
WHERE NOT EXISTS (
    FROM DimCompany AS d
    WHERE v.SK_CompanyID = d.SK_CompanyID
        AND d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate
);

-- check 63: DimSecurity ExchangeID
-- rows: 1
-- ExchangeID is NYSE, NASDAQ, AMEX or PCX.
-- offenders:
SELECT *
FROM DimSecurity
WHERE ExchangeID NOT IN ('NYSE', 'NASDAQ', 'AMEX', 'PCX');

-- check 64: DimSecurity Issue
-- rows: 1
-- Issue is COMMON, PREF_A, PREF_B, PREF_C or PREF_D.
-- offenders:
SELECT *
FROM DimSecurity
WHERE Issue NOT IN ('COMMON', 'PREF_A', 'PREF_B', 'PREF_C', 'PREF_D');
