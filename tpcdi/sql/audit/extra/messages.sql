-- check 245: Audit batch days
-- rows: batches
-- The answer key gives each batch a first and a last day. Without them the standard date checks pass every
-- row.
SELECT
    Batch,
    'a first day no later than the last' AS Expected,
    concat(CAST(FirstDay AS VARCHAR), ' to ', CAST(LastDay AS VARCHAR)) AS Actual,
    FirstDay <= LastDay AS Passed
FROM BatchDays;

-- check 246: DImessages row counts of all tables
-- rows: batches + 1
-- Each batch, batch 0 included, reports a row count for each of the 18 tables. Mends standard check 6.
SELECT CAST(b.Batch AS INT) AS Batch, 18 AS Expected, count(DISTINCT t.TableName) AS Actual
FROM generate_series(0, $batches) AS b (Batch)
LEFT JOIN LoggedCounts AS m
    ON m.BatchID = b.Batch AND m.MessageType = 'Validation' AND m.MessageText = 'Row count'
LEFT JOIN WarehouseTables AS t ON t.TableName = m.MessageSource AND m.Figure IS NOT NULL
GROUP BY b.Batch;

-- check 247: Final row count
-- rows: 18
-- Each table has the rows that the last batch reported. Most standard row counts read only the reports.
SELECT t.TableName AS Subject, v.RowCount AS Expected, t.RowCount AS Actual
FROM WarehouseTables AS t
JOIN Validations AS v ON v.TableName = t.TableName AND v.Batch = $batches;

-- check 248: Final inactive count
-- rows: 2
-- As many customers are inactive, and as many watches removed, as the last batch reported.
SELECT
    TableName AS Subject,
    coalesce(InactiveCustomers, InactiveWatches) AS Expected,
    CASE TableName
        WHEN 'DimCustomer' THEN (SELECT count(*) FROM DimCustomer WHERE IsCurrent AND Status = 'Inactive')
        ELSE (SELECT count(SK_DateID_DateRemoved) FROM FactWatches)
    END AS Actual
FROM Validations
WHERE Batch = $batches AND TableName IN ('DimCustomer', 'FactWatches');

-- check 249: Data visibility equal joined row counts
-- rows: 4
-- A second connection always saw as many rows in a fact table as in its join with the dimensions. Mends
-- standard check 130.
SELECT
    t.TableName AS Subject,
    '0 mismatches' AS Expected,
    CASE
        WHEN count(v.TableName) = 0 THEN 'no visibility run'
        ELSE CAST(count(*) FILTER (WHERE (v.RowCount IS DISTINCT FROM v.JoinedCount)) AS VARCHAR)
            || ' mismatches'
    END AS Actual
FROM WarehouseTables AS t
LEFT JOIN VisibleJoins AS v ON v.TableName = t.TableName
WHERE t.HasJoinedCount
GROUP BY t.TableName;

-- check 252: DImessages log
-- rows: 1
-- No batch has a Phase Complete Record or a validation row twice, and the counts of dimensions are right. The
-- visibility rows name a table, and every other message has a batch that was loaded.
-- offenders:
WITH NewVersions AS (
    SELECT 'DimAccount' AS TableName, BatchID, count(*) AS Made FROM DimAccount GROUP BY BatchID
    UNION ALL
    SELECT 'DimCustomer', BatchID, count(*) FROM DimCustomer GROUP BY BatchID
),
Due AS (
    SELECT t.TableName, b.Batch, t.RowCount - coalesce(sum(v.Made), 0) AS RowCount
    FROM WarehouseTables AS t
    CROSS JOIN BatchDays AS b
    LEFT JOIN NewVersions AS v ON v.TableName = t.TableName AND v.BatchID > b.Batch
    WHERE NOT t.HasJoinedCount AND t.TableName NOT IN ('DimTrade', 'Prospect')
    GROUP BY t.TableName, t.RowCount, b.Batch
)
SELECT m.BatchID, MessageType, MessageSource, MessageText, MessageData
FROM DImessages AS m
LEFT JOIN WarehouseTables AS t ON t.TableName = MessageSource
LEFT JOIN Due AS d ON d.TableName = MessageSource AND d.Batch = m.BatchID
WHERE MessageType <> 'Alert' OR m.BatchID NOT BETWEEN 1 AND $batches
WINDOW Alike AS (PARTITION BY m.BatchID, MessageType, MessageSource, MessageText)
QUALIFY CASE
    WHEN MessageType = 'PCR' THEN
        (MessageSource, MessageText) = ('Phase Complete Record', 'Batch Complete') AND MessageData IS NULL
        AND count(*) OVER Alike = 1 AND m.BatchID BETWEEN 0 AND $batches
    WHEN MessageType = 'Validation' THEN
        t.TableName IS NOT NULL AND count(*) OVER Alike = 1 AND m.BatchID BETWEEN 0 AND $batches
        AND (MessageText <> 'Row count' OR d.RowCount IS NULL OR MessageData = CAST(d.RowCount AS VARCHAR))
    WHEN MessageType LIKE 'Visibility%' THEN
        t.TableName IS NOT NULL AND MessageText IN ('Row count', 'Row count joined')
        AND m.BatchID BETWEEN 1 AND $batches
    ELSE m.BatchID BETWEEN 1 AND $batches
END IS NOT TRUE;
