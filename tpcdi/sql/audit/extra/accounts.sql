-- check 1: DimAccount of inactive customers
-- rows: 1
-- No account version under an inactive customer version is active, unless the source set its status: by an
-- Account.txt row of that batch, or in the historical load by opening it after the customer's inactivation or
-- giving it to another customer. Mends standard check 28.
SELECT 0 AS Expected, count(*) AS Actual
FROM DimCustomer AS c
JOIN DimAccount AS a ON a.SK_CustomerID = c.SK_CustomerID
LEFT JOIN SourceTotals AS s
    ON s.Measure = 'Account with own status' AND s.BatchID = a.BatchID AND s.Item = a.AccountID
WHERE c.Status = 'Inactive' AND a.Status <> 'Inactive' AND s.Item IS NULL;

-- check 2: DimAccount versions
-- rows: batches
-- Each batch makes exactly one version for each account and day on which the account or its customer changes.
-- Mends the bounds of standard checks 14 and 15.
WITH Made AS (
    SELECT
        a.BatchID,
        count(*) AS Records,
        count(*) FILTER (WHERE a.BatchID > 1 AND c.BatchID = a.BatchID AND s.Item IS NULL) AS ByCustomerAlone
    FROM DimCustomer AS c
    RIGHT JOIN DimAccount AS a ON a.SK_CustomerID = c.SK_CustomerID
    LEFT JOIN SourceTotals AS s
        ON s.Measure = 'Account with own status' AND s.BatchID = a.BatchID AND s.Item = a.AccountID
    GROUP BY a.BatchID
)
SELECT b.Batch, s.Records + coalesce(m.ByCustomerAlone, 0) AS Expected, coalesce(m.Records, 0) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Account versions'
LEFT JOIN Made AS m ON m.BatchID = b.Batch;

-- check 3: DimAccount TaxStatus in all batches
-- rows: 1
-- TaxStatus is 0, 1 or 2 in the updates too. Mends standard check 25.
SELECT 0 AS Expected, count(*) AS Actual FROM DimAccount WHERE TaxStatus NOT IN (0, 1, 2);

-- check 4: DimBroker start
-- rows: 1
-- Each broker has one row, which starts on the first day in DimDate. Mends standard check 12.
SELECT (SELECT count(*) FROM DimBroker) AS Expected, count(DISTINCT BrokerID) AS Actual
FROM DimBroker
WHERE EffectiveDate = (SELECT min(DateValue) FROM DimDate);
