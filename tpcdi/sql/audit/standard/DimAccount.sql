-- check 14: DimAccount row count
-- rows: 1
-- The historical load makes more versions than the answer key has customer and account actions.
WITH Counts AS (
    SELECT
        b.Batch,
        b.C_NEW + b.CA_ADDACCT + b.CA_CLOSEACCT + b.CA_UPDACCT + b.C_UPDCUST + b.C_INACT
            - b.C_ID_HIST - b.CA_ID_HIST AS Bound,
        coalesce(v.RowCount, 0) AS Actual
    FROM Batches AS b
    LEFT JOIN (SELECT BatchID, count(*) AS RowCount FROM DimAccount GROUP BY BatchID) AS v
        ON v.BatchID = b.Batch
    WHERE b.Batch = 1
)
SELECT Batch, at_least(Bound + 1) AS Expected, Actual, Actual > Bound AS Passed
FROM Counts;

-- check 15: DimAccount row count
-- rows: batches - 1
-- Each update makes at least as many versions as the answer key has account changes. CA_ID_HIST is -1, so
-- subtracting it raises the bound.
WITH Counts AS (
    SELECT
        b.Batch,
        b.CA_ADDACCT + b.CA_CLOSEACCT + b.CA_UPDACCT - b.CA_ID_HIST AS Bound,
        coalesce(v.RowCount, 0) AS Actual
    FROM Batches AS b
    LEFT JOIN (SELECT BatchID, count(*) AS RowCount FROM DimAccount GROUP BY BatchID) AS v
        ON v.BatchID = b.Batch
    WHERE b.Batch > 1
)
SELECT Batch, at_least(Bound) AS Expected, Actual, Actual >= Bound AS Passed
FROM Counts;

-- check 16: DimAccount distinct keys
-- rows: 1
-- No two rows share a surrogate key.
SELECT RowCount AS Expected, SurrogateKeys AS Actual FROM Histories WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE count(*) OVER (PARTITION BY SK_AccountID) > 1;

-- check 17: DimAccount EndDate
-- rows: 1
-- Each version ends where another of the same account starts, or at the end of time.
SELECT RowCount AS Expected, Successions + OpenVersions AS Actual
FROM Histories
WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE EndDate <> lead(EffectiveDate, 1, end_of_time()) OVER (PARTITION BY AccountID ORDER BY EffectiveDate);

-- check 18: DimAccount Overlap
-- rows: 1
-- No version starts while another of the same account is in force.
SELECT 0 AS Expected, Collisions AS Actual FROM Histories WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE EffectiveDate < lag(EndDate) OVER (PARTITION BY AccountID ORDER BY EffectiveDate);

-- check 19: DimAccount End of Time
-- rows: 1
-- As many versions last to the end of time as there are accounts.
SELECT BusinessKeys AS Expected, OpenVersions AS Actual FROM Histories WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE count(*) FILTER (WHERE EndDate = end_of_time()) OVER (PARTITION BY AccountID) <> 1;

-- check 20: DimAccount consolidation
-- rows: 1
-- No version ends on the day it starts: the changes of one day make one version.
SELECT 0 AS Expected, EmptyVersions AS Actual FROM Histories WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE EffectiveDate = EndDate;

-- check 21: DimAccount batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DimAccount;

-- check 22: DimAccount EffectiveDate
-- rows: batches
-- Each version starts within the days of the batch that made it.
-- offenders:
SELECT v.*
FROM BatchDays AS b
JOIN DimAccount AS v ON v.BatchID = b.Batch AND v.EffectiveDate NOT BETWEEN b.FirstDay AND b.LastDay;

-- check 23: DimAccount IsCurrent
-- rows: 1
-- IsCurrent is true exactly for the versions that last to the end of time.
SELECT RowCount AS Expected, RightlyFlagged AS Actual FROM Histories WHERE TableName = 'DimAccount';
-- offenders:
SELECT SK_AccountID, AccountID, EffectiveDate, EndDate, IsCurrent
FROM DimAccount
WHERE IsCurrent <> (EndDate = end_of_time());

-- check 24: DimAccount Status
-- rows: 1
-- Status is Active or Inactive.
-- offenders:
SELECT * FROM DimAccount WHERE Status NOT IN ('Active', 'Inactive');

-- check 25: DimAccount TaxStatus
-- rows: 1
-- In batch 1, TaxStatus is 0, 1 or 2.
-- offenders:
SELECT * FROM DimAccount WHERE BatchID = 1 AND TaxStatus NOT IN (0, 1, 2);

-- check 26: DimAccount SK_CustomerID
-- rows: 1
-- Each version lies within the customer version that it refers to.
SELECT (SELECT count(*) FROM DimAccount) AS Expected, count(*) AS Actual
FROM DimCustomer AS d
JOIN DimAccount AS v ON v.SK_CustomerID = d.SK_CustomerID
WHERE d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate;
-- offenders:
SELECT *
FROM DimAccount AS v
WHERE NOT EXISTS (
    FROM DimCustomer AS d
    WHERE v.SK_CustomerID = d.SK_CustomerID
        AND d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate
);

-- check 27: DimAccount SK_BrokerID
-- rows: 1
-- Each version lies within the broker version that it refers to.
SELECT (SELECT count(*) FROM DimAccount) AS Expected, count(*) AS Actual
FROM DimBroker AS d
JOIN DimAccount AS v ON v.SK_BrokerID = d.SK_BrokerID
WHERE d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate;
-- offenders:
SELECT *
FROM DimAccount AS v
WHERE NOT EXISTS (
    FROM DimBroker AS d
    WHERE v.SK_BrokerID = d.SK_BrokerID
        AND d.EffectiveDate <= v.EffectiveDate AND v.EndDate <= d.EndDate
);

-- check 28: DimAccount inactive customers
-- rows: 1
-- No group of inactive accounts of an inactive customer is empty. As in the official audit, this cannot fail.
-- Extra check 201 tests what it was meant to.
SELECT 0 AS Expected, count(*) AS Actual
FROM (
    SELECT c.SK_CustomerID
    FROM DimCustomer AS c
    JOIN DimAccount AS a ON a.SK_CustomerID = c.SK_CustomerID
    WHERE c.Status = 'Inactive' AND a.Status = 'Inactive'
    GROUP BY c.SK_CustomerID
    HAVING count(*) < 1
) AS EmptyGroups;
