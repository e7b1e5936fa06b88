-- check 9: Prospect row count
-- rows: batches
-- After each batch there is one row for each prospect listed so far.
SELECT b.Batch, sum(b.P_NEW) OVER (ORDER BY b.Batch) AS Expected, v.RowCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'Prospect';

-- check 10: Prospect control total
-- rows: 1
-- The prospects marked as listed by the last batch have the count and hash total of its Prospect.csv.
WITH Totals AS (
    SELECT
        count(*) AS Records,
        sum(NetWorth) + 2 * sum(Income) + 3 * sum(CreditRating) + 4 * sum(Age) AS Amount
    FROM DatedProspects
    WHERE DateValue = (SELECT LastDay FROM Batches WHERE Batch = $batches)
)
SELECT control_total(s.Records, s.Amount) AS Expected, control_total(t.Records, t.Amount) AS Actual
FROM Totals AS t
LEFT JOIN SourceTotals AS s ON s.BatchID = $batches AND s.Measure = 'Prospects';

-- check 11: Prospect update date
-- rows: 1
-- SK_UpdateDateID is the date of the row's batch.
SELECT (SELECT count(*) FROM Prospect) AS Expected, count(*) AS Actual
FROM Batches AS b
JOIN DimDate AS d ON d.DateValue = b.LastDay
JOIN Prospect AS p ON p.BatchID = b.Batch AND p.SK_UpdateDateID = d.SK_DateID;

-- check 12: Prospect IsCustomer
-- rows: 1
-- IsCustomer says whether the prospect matched an active customer on the day it was last listed.
WITH Verdicts AS (
    SELECT p.IsCustomer, count(c.SK_CustomerID) > 0 AS HasMatch
    FROM DimCustomer AS c
    RIGHT JOIN DatedProspects AS p
        ON person_key(p.LastName, p.FirstName, p.AddressLine1, p.AddressLine2, p.PostalCode)
            = person_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
        AND c.Status = 'Active'
        AND in_force(c.EffectiveDate, c.EndDate, p.DateValue)
    GROUP BY p.AgencyID, p.IsCustomer
)
SELECT 0 AS Expected, count(*) AS Actual FROM Verdicts WHERE (IsCustomer IS DISTINCT FROM HasMatch);

-- check 13: Prospect exact nameplate
-- rows: 1
-- Each nameplate is exactly the tags earned, or NULL if there are none. Mends standard check 82.
SELECT 0 AS Expected, count(*) AS Actual
FROM ProspectTags
WHERE (
    MarketingNameplate
    IS DISTINCT FROM nullif(concat_ws('+', HighValue, Expenses, Boomer, MoneyAlert, Spender, Inherited), '')
);
