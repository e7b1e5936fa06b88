-- check 3: DImessages validation reports
-- rows: batches + 1
-- Each batch, batch 0 included, has 24 Validation rows.
SELECT BatchID AS Batch, 24 AS Expected, count(*) FILTER (WHERE MessageType = 'Validation') AS Actual
FROM DImessages
GROUP BY BatchID;

-- check 4: DImessages batches
-- rows: 1
-- Every batch, batch 0 included, has messages.
SELECT
    batch_span($batches + 1, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DImessages;

-- check 5: DImessages Phase complete records
-- rows: 1
-- Every batch, batch 0 included, has a Phase Complete Record.
SELECT
    batch_span($batches + 1, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DImessages
WHERE MessageType = 'PCR';

-- check 6: DImessages sources
-- rows: 1
-- Validation rows name each of the 17 tables other than DimCompany.
SELECT 17 AS Expected, count(DISTINCT t.TableName) AS Actual
FROM WarehouseTables AS t
JOIN LoggedCounts AS m ON m.MessageSource = t.TableName
WHERE m.MessageType = 'Validation' AND t.TableName <> 'DimCompany';

-- check 7: DImessages initial condition
-- rows: 1
-- Every count of batch 0 is 0: the warehouse started empty.
-- offenders:
SELECT *
FROM DImessages
WHERE BatchID = 0 AND MessageType = 'Validation' AND MessageData <> '0';
