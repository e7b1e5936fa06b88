-- In the official audit these four checks return no rows when their messages are missing. Here they fail.

-- check 127: Batch row count
-- rows: 18 * batches
-- No batch reports fewer rows in a table than the batch before.
SELECT
    Batch, TableName AS Subject, at_least(PreviousCount) AS Expected, RowCount AS Actual,
    RowCount >= PreviousCount AS Passed
FROM Validations;

-- check 128: Batch joined row count
-- rows: 4 * batches
-- After each batch, a fact table joined with its dimensions has as many rows as it has alone.
SELECT Batch, TableName AS Subject, RowCount AS Expected, JoinedCount AS Actual
FROM Validations
WHERE HasJoinedCount;

-- check 129: Data visibility row counts
-- rows: 18
-- A second connection never saw a table shrink. It looked at least twice, or once if there was no update.
WITH Seen AS (
    SELECT MessageSource AS TableName, MessageDateAndTime AS SeenAt, Figure
    FROM LoggedCounts
    WHERE MessageType IN ('Visibility_1', 'Visibility_2') AND MessageText = 'Row count'
),
Counts AS (
    SELECT t.TableName, count(DISTINCT s.SeenAt) AS Looks, count(later.SeenAt) AS Falls
    FROM WarehouseTables AS t
    LEFT JOIN Seen AS s ON s.TableName = t.TableName
    LEFT JOIN Seen AS later
        ON later.TableName = s.TableName AND later.SeenAt > s.SeenAt AND later.Figure < s.Figure
    GROUP BY t.TableName
)
SELECT
    TableName AS Subject,
    '0 falls' AS Expected,
    CASE
        WHEN Looks < least(2, $batches) THEN 'too few visibility runs'
        ELSE CAST(Falls AS VARCHAR) || ' falls'
    END AS Actual
FROM Counts;

-- check 130: Data visibility joined row counts
-- rows: 4
-- A second connection never saw more rows in a fact table than in its join with the dimensions.
SELECT
    t.TableName AS Subject,
    '0 mismatches' AS Expected,
    CASE
        WHEN count(v.TableName) = 0 THEN 'no visibility run'
        ELSE CAST(count(*) FILTER (WHERE v.RowCount > v.JoinedCount) AS VARCHAR) || ' mismatches'
    END AS Actual
FROM WarehouseTables AS t
LEFT JOIN VisibleJoins AS v ON v.TableName = t.TableName
WHERE t.HasJoinedCount
GROUP BY t.TableName;
