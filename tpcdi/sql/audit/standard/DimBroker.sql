-- check 8: DimBroker row count
-- rows: 1
-- There is one row for each broker in the answer key.
SELECT (SELECT HR_BROKERS FROM Batches WHERE Batch = 1) AS Expected, count(*) AS Actual
FROM DimBroker;

-- check 9: DimBroker distinct keys
-- rows: 1
-- There is one surrogate key for each broker in the answer key.
SELECT (SELECT HR_BROKERS FROM Batches WHERE Batch = 1) AS Expected, count(DISTINCT SK_BrokerID) AS Actual
FROM DimBroker;
-- offenders:
SELECT * FROM DimBroker WHERE count(*) OVER (PARTITION BY SK_BrokerID) > 1;

-- check 10: DimBroker BatchID
-- rows: 1
-- Every row comes from batch 1.
SELECT 1 AS Batch, 0 AS Expected, count(*) AS Actual FROM DimBroker WHERE BatchID <> 1;
-- offenders:
SELECT * FROM DimBroker WHERE BatchID <> 1;

-- check 11: DimBroker IsCurrent
-- rows: 1
-- Every row is current.
-- offenders:
SELECT * FROM DimBroker WHERE NOT IsCurrent;

-- check 12: DimBroker EffectiveDate
-- rows: 1
-- Every row starts on 1950-01-01.
-- offenders:
SELECT * FROM DimBroker WHERE EffectiveDate <> DATE '1950-01-01';

-- check 13: DimBroker EndDate
-- rows: 1
-- Every row lasts to the end of time.
-- offenders:
SELECT * FROM DimBroker WHERE EndDate <> end_of_time();
