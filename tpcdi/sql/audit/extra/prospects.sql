-- check 224: Prospect row count
-- rows: batches
-- After each batch there is one row for each prospect listed so far.
SELECT b.Batch, sum(b.P_NEW) OVER (ORDER BY b.Batch) AS Expected, v.RowCount AS Actual
FROM Batches AS b
JOIN Validations AS v ON v.Batch = b.Batch AND v.TableName = 'Prospect';

-- check 225: Prospect IsCustomer
-- rows: 1
-- IsCustomer says whether the prospect matches a current, active customer.
-- offenders:
SELECT AgencyID, LastName, FirstName, IsCustomer
FROM Prospect AS p
WHERE IsCustomer <> EXISTS (
    FROM DimCustomer AS c
    WHERE c.IsCurrent AND c.Status = 'Active'
        AND person_key(c.LastName, c.FirstName, c.AddressLine1, c.AddressLine2, c.PostalCode)
            = person_key(p.LastName, p.FirstName, p.AddressLine1, p.AddressLine2, p.PostalCode)
);

-- check 226: Prospect exact nameplate
-- rows: 1
-- Each nameplate is exactly the tags earned, or NULL if there are none. Mends standard check 82.
-- offenders:
SELECT *
FROM ProspectTags
WHERE (
    MarketingNameplate
    IS DISTINCT FROM nullif(concat_ws('+', HighValue, Expenses, Boomer, MoneyAlert, Spender, Inherited), '')
);
