-- check 78: Prospect SK_UpdateDateID
-- rows: 1
-- No prospect was updated after it was last listed.
-- offenders:
SELECT * FROM Prospect WHERE SK_RecordDateID < SK_UpdateDateID;

-- check 79: Prospect SK_RecordDateID
-- rows: batches
-- No prospect was last listed before the batch that wrote it.
-- offenders:
SELECT p.*
FROM BatchDays AS b
JOIN DatedProspects AS p ON p.BatchID = b.Batch AND p.DateValue < b.FirstDay;

-- check 80: Prospect batches
-- rows: 1
-- Every batch has rows in the table.
SELECT
    batch_span($batches, $batches) AS Expected,
    batch_span(count(DISTINCT BatchID), max(BatchID)) AS Actual
FROM Prospect;

-- check 81: Prospect Country
-- rows: 1
-- Country is Canada or United States of America.
-- offenders:
SELECT *
FROM Prospect
WHERE Country NOT IN ('Canada', 'United States of America');

-- check 82: Prospect MarketingNameplate
-- rows: 1
-- There are prospects, and each nameplate holds the tags earned. It holds only known tags, once each and in
-- their order.
WITH Verdicts AS (
    SELECT
        strpos(MarketingNameplate, HighValue) = 0
        OR strpos(MarketingNameplate, Expenses) = 0
        OR strpos(MarketingNameplate, Boomer) = 0
        OR strpos(MarketingNameplate, MoneyAlert) = 0
        OR strpos(MarketingNameplate, Spender) = 0
        OR strpos(MarketingNameplate, Inherited) = 0
        OR MarketingNameplate <> concat_ws(
            '+',
            CASE WHEN MarketingNameplate LIKE '%HighValue%' THEN 'HighValue' END,
            CASE WHEN MarketingNameplate LIKE '%Expenses%' THEN 'Expenses' END,
            CASE WHEN MarketingNameplate LIKE '%Boomer%' THEN 'Boomer' END,
            CASE WHEN MarketingNameplate LIKE '%MoneyAlert%' THEN 'MoneyAlert' END,
            CASE WHEN MarketingNameplate LIKE '%Spender%' THEN 'Spender' END,
            CASE WHEN MarketingNameplate LIKE '%Inherited%' THEN 'Inherited' END
        ) AS IsWrong
    FROM ProspectTags
)
SELECT
    '0 wrong' AS Expected,
    CASE
        WHEN count(*) = 0 THEN 'no prospects'
        ELSE CAST(count(*) FILTER (WHERE IsWrong) AS VARCHAR) || ' wrong'
    END AS Actual
FROM Verdicts;
-- offenders:
SELECT *
FROM ProspectTags
WHERE MarketingNameplate <> concat_ws('+', HighValue, Expenses, Boomer, MoneyAlert, Spender, Inherited);
