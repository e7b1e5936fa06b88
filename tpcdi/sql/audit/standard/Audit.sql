-- check 1: Audit table batches
-- rows: 1
-- The answer key covers exactly the batches loaded.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM Audit;

-- check 2: Audit table sources
-- rows: 1
-- The answer key has all 13 data sets.
SELECT 13 AS Expected, count(DISTINCT DataSet) AS Actual
FROM Audit
WHERE DataSet IN (
    'Batch', 'DimAccount', 'DimBroker', 'DimCompany', 'DimCustomer', 'DimSecurity', 'DimTrade',
    'FactHoldings', 'FactMarketHistory', 'FactWatches', 'Financial', 'Generator', 'Prospect'
);
