-- check 65: DimCompany row count
-- rows: batches
-- Each batch reports at most as many versions as the answer key has CMP records so far.
WITH Bounds AS (
    SELECT Batch, sum(FW_CMP) OVER (ORDER BY Batch) AS Bound FROM Batches
)
SELECT
    b.Batch, '<= ' || CAST(b.Bound AS VARCHAR) AS Expected, v.RowCount AS Actual,
    v.RowCount <= b.Bound AS Passed
FROM Bounds AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'DimCompany';

-- check 66: DimCompany distinct keys
-- rows: 1
-- No two rows share a surrogate key.
SELECT RowCount AS Expected, SurrogateKeys AS Actual FROM Histories WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE count(*) OVER (PARTITION BY SK_CompanyID) > 1;

-- check 67: DimCompany EndDate
-- rows: 1
-- Each version ends where another of the same company starts, or at the end of time.
SELECT RowCount AS Expected, Successions + OpenVersions AS Actual
FROM Histories
WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE EndDate <> lead(EffectiveDate, 1, end_of_time()) OVER (PARTITION BY CompanyID ORDER BY EffectiveDate);

-- check 68: DimCompany Overlap
-- rows: 1
-- No version starts while another of the same company is in force.
SELECT 0 AS Expected, Collisions AS Actual FROM Histories WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE EffectiveDate < lag(EndDate) OVER (PARTITION BY CompanyID ORDER BY EffectiveDate);

-- check 69: DimCompany End of Time
-- rows: 1
-- As many versions last to the end of time as there are companies.
SELECT BusinessKeys AS Expected, OpenVersions AS Actual FROM Histories WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE count(*) FILTER (WHERE EndDate = end_of_time()) OVER (PARTITION BY CompanyID) <> 1;

-- check 70: DimCompany consolidation
-- rows: 1
-- No version ends on the day it starts: the changes of one day make one version.
SELECT 0 AS Expected, EmptyVersions AS Actual FROM Histories WHERE TableName = 'DimCompany';
-- offenders:
SELECT SK_CompanyID, CompanyID, EffectiveDate, EndDate, IsCurrent
FROM DimCompany
WHERE EffectiveDate = EndDate;

-- check 71: DimCompany batches
-- rows: 1
-- The table has rows, all from batch 1.
SELECT
    batch_span(1, 1) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DimCompany;
-- offenders:
SELECT * FROM DimCompany WHERE BatchID <> 1;

-- check 72: DimCompany EffectiveDate
-- rows: batches
-- Each version starts within the days of the batch that made it.
-- offenders:
SELECT v.*
FROM BatchDays AS b
JOIN DimCompany AS v ON v.BatchID = b.Batch AND v.EffectiveDate NOT BETWEEN b.FirstDay AND b.LastDay;

-- check 73: DimCompany Status
-- rows: 1
-- Status is Active or Inactive.
-- offenders:
SELECT * FROM DimCompany WHERE Status NOT IN ('Active', 'Inactive');

-- check 74: DimCompany distinct names
-- rows: 1
-- No two companies share a name.
-- offenders:
SELECT Name, min(CompanyID) AS OneCompany, max(CompanyID) AS Another
FROM DimCompany
GROUP BY Name
HAVING min(CompanyID) <> max(CompanyID);

-- check 75: DimCompany Industry
-- rows: 1
-- Each Industry is a name in the Industry table.
SELECT (SELECT count(*) FROM DimCompany) AS Expected, count(*) AS Actual
FROM DimCompany
WHERE Industry IN (SELECT IN_NAME FROM Industry);
-- offenders:
SELECT * FROM DimCompany WHERE NOT EXISTS (FROM Industry WHERE IN_NAME = Industry);

-- check 76: DimCompany SPrating
-- rows: 1
-- SPrating is one of the 22 valid ratings.
-- offenders:
SELECT *
FROM DimCompany
WHERE SPrating NOT IN (
    'AAA', 'AA+', 'AA', 'AA-', 'A+', 'A', 'A-', 'BBB+', 'BBB', 'BBB-', 'BB+', 'BB', 'BB-', 'B+', 'B', 'B-',
    'CCC+', 'CCC', 'CCC-', 'CC', 'C', 'D'
);

-- check 77: DimCompany Country
-- rows: 1
-- Country is Canada, United States of America or empty.
-- offenders:
SELECT *
FROM DimCompany
WHERE Country NOT IN ('Canada', 'United States of America', '');
