-- check 29: DimCustomer row count
-- rows: batches
-- Each batch makes at least as many versions as the answer key has customer changes.
WITH Counts AS (
    SELECT
        b.Batch,
        b.C_NEW + b.C_INACT + b.C_UPDCUST - b.C_ID_HIST AS Bound,
        coalesce(v.RowCount, 0) AS Actual
    FROM Batches AS b
    LEFT JOIN (SELECT BatchID, count(*) AS RowCount FROM DimCustomer GROUP BY BatchID) AS v
        ON v.BatchID = b.Batch
)
SELECT Batch, at_least(Bound) AS Expected, Actual, Actual >= Bound AS Passed
FROM Counts;

-- check 30: DimCustomer distinct keys
-- rows: 1
-- No two rows share a surrogate key.
SELECT RowCount AS Expected, SurrogateKeys AS Actual FROM Histories WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE count(*) OVER (PARTITION BY SK_CustomerID) > 1;

-- check 31: DimCustomer EndDate
-- rows: 1
-- Each version ends where another of the same customer starts, or at the end of time.
SELECT RowCount AS Expected, Successions + OpenVersions AS Actual
FROM Histories
WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE EndDate <> lead(EffectiveDate, 1, end_of_time()) OVER (PARTITION BY CustomerID ORDER BY EffectiveDate);

-- check 32: DimCustomer Overlap
-- rows: 1
-- No version starts while another of the same customer is in force.
SELECT 0 AS Expected, Collisions AS Actual FROM Histories WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE EffectiveDate < lag(EndDate) OVER (PARTITION BY CustomerID ORDER BY EffectiveDate);

-- check 33: DimCustomer End of Time
-- rows: 1
-- As many versions last to the end of time as there are customers.
SELECT BusinessKeys AS Expected, OpenVersions AS Actual FROM Histories WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE count(*) FILTER (WHERE EndDate = end_of_time()) OVER (PARTITION BY CustomerID) <> 1;

-- check 34: DimCustomer consolidation
-- rows: 1
-- No version ends on the day it starts: the changes of one day make one version.
SELECT 0 AS Expected, EmptyVersions AS Actual FROM Histories WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE EffectiveDate = EndDate;

-- check 35: DimCustomer batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM DimCustomer;

-- check 36: DimCustomer IsCurrent
-- rows: 1
-- IsCurrent is true exactly for the versions that last to the end of time.
SELECT RowCount AS Expected, RightlyFlagged AS Actual FROM Histories WHERE TableName = 'DimCustomer';
-- offenders:
SELECT SK_CustomerID, CustomerID, EffectiveDate, EndDate, IsCurrent
FROM DimCustomer
WHERE IsCurrent <> (EndDate = end_of_time());

-- check 37: DimCustomer EffectiveDate
-- rows: batches
-- Each version starts within the days of the batch that made it.
-- offenders:
SELECT v.*
FROM BatchDays AS b
JOIN DimCustomer AS v ON v.BatchID = b.Batch AND v.EffectiveDate NOT BETWEEN b.FirstDay AND b.LastDay;

-- check 38: DimCustomer Status
-- rows: 1
-- Status is Active or Inactive.
-- offenders:
SELECT * FROM DimCustomer WHERE Status NOT IN ('Active', 'Inactive');

-- check 39: DimCustomer inactive customers
-- rows: batches
-- After each batch, as many customers are inactive as the answer key has inactivations so far.
SELECT b.Batch, sum(b.C_INACT) OVER (ORDER BY b.Batch) AS Expected, v.InactiveCustomers AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'DimCustomer';

-- check 40: DimCustomer Gender
-- rows: 1
-- Gender is M, F or U.
-- offenders:
SELECT * FROM DimCustomer WHERE Gender NOT IN ('M', 'F', 'U');

-- check 41: DimCustomer age range alerts
-- rows: batches
-- Each batch raises one alert for each birth date out of range. The official answer key can miscount those of
-- an update, so a match with the recount from Customer.txt passes too, with a notice.
WITH Counts AS (
    SELECT b.Batch, b.C_DOB_TO + b.C_DOB_TY AS Official, count(a.BatchID) AS Actual
    FROM Batches AS b
    LEFT JOIN Alerts AS a ON a.BatchID = b.Batch AND a.MessageText = 'DOB out of range'
    GROUP BY b.Batch, b.C_DOB_TO, b.C_DOB_TY
)
SELECT
    c.Batch,
    c.Official AS Expected,
    c.Actual,
    c.Actual = c.Official OR (c.Actual <> c.Official AND c.Actual = s.Records) AS Passed,
    CASE WHEN c.Actual <> c.Official AND c.Actual = s.Records THEN
        'Birth dates out of range: the answer key says ' || CAST(c.Official AS VARCHAR)
        || ', a recount of Customer.txt gives ' || CAST(s.Records AS VARCHAR)
        || '. The warehouse agrees with the recount.'
    END AS Notice
FROM Counts AS c
LEFT JOIN SourceTotals AS s ON s.BatchID = c.Batch AND s.Measure = 'Birth dates out of range';

-- check 42: DimCustomer customer tier alerts
-- rows: batches
-- Each batch raises one alert for each missing or invalid tier in the answer key.
SELECT b.Batch, b.C_TIER_INV AS Expected, count(a.BatchID) AS Actual
FROM Batches AS b
LEFT JOIN Alerts AS a ON a.BatchID = b.Batch AND a.MessageText = 'Invalid customer tier'
GROUP BY b.Batch, b.C_TIER_INV;

-- check 43: DimCustomer TaxID
-- rows: 1
-- TaxID has the form 123-45-6789.
-- offenders:
SELECT * FROM DimCustomer WHERE TaxID NOT LIKE '___-__-____';

-- check 44: DimCustomer Phone1
-- rows: 1
-- Phone1 is empty or a local number, with or without an area code, the country code and an extension.
-- offenders:
SELECT * FROM DimCustomer WHERE Phone1 <> '' AND NOT is_phone(Phone1);

-- check 45: DimCustomer Phone2
-- rows: 1
-- Phone2 is empty or a local number, with or without an area code, the country code and an extension.
-- offenders:
SELECT * FROM DimCustomer WHERE Phone2 <> '' AND NOT is_phone(Phone2);

-- check 46: DimCustomer Phone3
-- rows: 1
-- Phone3 is empty or a local number, with or without an area code, the country code and an extension.
-- offenders:
SELECT * FROM DimCustomer WHERE Phone3 <> '' AND NOT is_phone(Phone3);

-- check 47: DimCustomer Email1
-- rows: 1
-- Email1 has the form first.last@host.domain.
-- offenders:
SELECT * FROM DimCustomer WHERE Email1 NOT LIKE '_%.%@%.%';

-- check 48: DimCustomer Email2
-- rows: 1
-- Email2 is empty or has the form first.last@host.domain.
-- offenders:
SELECT * FROM DimCustomer WHERE Email2 <> '' AND Email2 NOT LIKE '_%.%@%.%';

-- check 49: DimCustomer LocalTaxRate
-- rows: 1
-- Each local tax name and rate is a row of TaxRate, and more than 300 names are in use.
WITH Counts AS (
    SELECT
        (SELECT count(*) FROM DimCustomer) AS RowCount,
        count(t.TX_NAME) AS Matched,
        count(DISTINCT c.LocalTaxRateDesc) AS TaxNames
    FROM TaxRate AS t
    RIGHT JOIN DimCustomer AS c ON c.LocalTaxRateDesc = t.TX_NAME AND c.LocalTaxRate = t.TX_RATE
)
SELECT
    CAST(RowCount AS VARCHAR) || ' matches, >= 301 names' AS Expected,
    CAST(Matched AS VARCHAR) || ' matches, ' || CAST(TaxNames AS VARCHAR) || ' names' AS Actual,
    Matched = RowCount AND TaxNames >= 301 AS Passed
FROM Counts;
-- offenders:
SELECT SK_CustomerID, CustomerID, LocalTaxRateDesc, LocalTaxRate
FROM DimCustomer
WHERE NOT EXISTS (FROM TaxRate WHERE TX_NAME = LocalTaxRateDesc AND TX_RATE = LocalTaxRate);

-- check 50: DimCustomer NationalTaxRate
-- rows: 1
-- Each national tax name and rate is a row of TaxRate, and at least 9 names are in use.
WITH Counts AS (
    SELECT
        (SELECT count(*) FROM DimCustomer) AS RowCount,
        count(t.TX_NAME) AS Matched,
        count(DISTINCT c.NationalTaxRateDesc) AS TaxNames
    FROM TaxRate AS t
    RIGHT JOIN DimCustomer AS c ON c.NationalTaxRateDesc = t.TX_NAME AND c.NationalTaxRate = t.TX_RATE
)
SELECT
    CAST(RowCount AS VARCHAR) || ' matches, >= 9 names' AS Expected,
    CAST(Matched AS VARCHAR) || ' matches, ' || CAST(TaxNames AS VARCHAR) || ' names' AS Actual,
    Matched = RowCount AND TaxNames >= 9 AS Passed
FROM Counts;
-- offenders:
SELECT SK_CustomerID, CustomerID, NationalTaxRateDesc, NationalTaxRate
FROM DimCustomer
WHERE NOT EXISTS (FROM TaxRate WHERE TX_NAME = NationalTaxRateDesc AND TX_RATE = NationalTaxRate);

-- check 51: DimCustomer demographic fields
-- rows: 1
-- The current customers with an AgencyID are as many as the matches with a prospect in name, address, credit
-- rating, net worth and nameplate.
SELECT (SELECT count(AgencyID) FROM DimCustomer WHERE IsCurrent) AS Expected, count(*) AS Actual
FROM DimCustomer AS c
JOIN Prospect AS p
    ON upper(c.FirstName || c.LastName || c.AddressLine1 || coalesce(c.AddressLine2, '') || c.PostalCode)
        = upper(p.FirstName || p.LastName || p.AddressLine1 || coalesce(p.AddressLine2, '') || p.PostalCode)
    AND coalesce(c.CreditRating, 0) = coalesce(p.CreditRating, 0)
    AND coalesce(c.NetWorth, 0) = coalesce(p.NetWorth, 0)
    AND coalesce(c.MarketingNameplate, '') = coalesce(p.MarketingNameplate, '')
WHERE c.IsCurrent;
-- offenders:
SELECT SK_CustomerID, CustomerID, AgencyID, CreditRating, NetWorth, MarketingNameplate
FROM DimCustomer AS c
WHERE IsCurrent AND (AgencyID IS NOT NULL) <> EXISTS (
    FROM Prospect AS p
    WHERE person_key(p.LastName, p.FirstName, p.AddressLine1, p.AddressLine2, p.PostalCode)
            = person_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
        AND (p.CreditRating, p.NetWorth, p.MarketingNameplate)
            IS NOT DISTINCT FROM (c.CreditRating, c.NetWorth, c.MarketingNameplate)
);
