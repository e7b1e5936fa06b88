-- check 220: DimAccount TaxStatus in all batches
-- rows: 1
-- TaxStatus is 0, 1 or 2 in the updates too. Mends standard check 25.
-- offenders:
SELECT * FROM DimAccount WHERE TaxStatus NOT IN (0, 1, 2);

-- check 221: DimBroker start
-- rows: 1
-- Each broker has one row, which starts on the first day in DimDate. Mends standard check 12.
-- offenders:
SELECT *
FROM DimBroker
WHERE EffectiveDate <> (SELECT min(DateValue) FROM DimDate) OR count(*) OVER (PARTITION BY BrokerID) > 1;
