-- check 222: DimCustomer recounted age range alerts
-- rows: batches - 1
-- Each update raises one alert for each birth date out of range in Customer.txt, whatever the answer key
-- says.
SELECT b.Batch, s.Records AS Expected, count(a.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN SourceTotals AS s ON s.BatchID = b.Batch AND s.Measure = 'Birth dates out of range'
LEFT JOIN Alerts AS a ON a.BatchID = b.Batch AND a.MessageText = 'DOB out of range'
WHERE b.Batch > 1
GROUP BY b.Batch, s.Records;

-- check 223: DimCustomer missing values
-- rows: 1
-- Gender is never NULL, and missing text is NULL rather than empty. The standard checks let both pass.
-- offenders:
SELECT *
FROM DimCustomer
WHERE Gender IS NULL
    OR '' IN (MiddleInitial, AddressLine2, Country, Phone1, Phone2, Phone3, Email2, MarketingNameplate);
