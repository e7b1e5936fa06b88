-- What the checks share. The temporary tables are small summaries, and anything large is a view.

CREATE TEMPORARY MACRO end_of_time() AS DATE '9999-12-31';

-- Sums up the BatchIDs of a table, so that one comparison covers both figures.
CREATE TEMPORARY MACRO batch_span(batch_count, highest) AS
    CAST(batch_count AS VARCHAR) || ' batches, the highest ' || CAST(highest AS VARCHAR);

CREATE TEMPORARY MACRO at_least(bound) AS '>= ' || CAST(bound AS VARCHAR);

CREATE TEMPORARY MACRO is_phone(phone) AS
    phone LIKE '+1 (___) ___-____%' OR phone LIKE '(___) ___-____%' OR phone LIKE '___-____%';

-- Whether a version is the one in force on a day. Unlike BETWEEN it leaves out the day on which it ends.
CREATE TEMPORARY MACRO in_force(first_day, end_day, on_day) AS on_day >= first_day AND on_day < end_day;

-- Whether ratio is numerator / divisor, rounded to two places with halves away from zero. It multiplies
-- back, and so shares no arithmetic with the pipelines.
CREATE TEMPORARY MACRO is_rounded_quotient(ratio, numerator, divisor) AS
    abs(ratio * divisor - numerator) < 0.005 * abs(divisor)
    OR (abs(ratio * divisor - numerator) = 0.005 * abs(divisor) AND abs(ratio * divisor) > abs(numerator));

-- A price in cents, shifted to leave room for a date key. With the key added or subtracted, a plain min or
-- max finds the extreme price together with its earliest day.
CREATE TEMPORARY MACRO price_mark(price) AS CAST(price * 100 AS BIGINT) * 100000000;

-- Equal for a customer and a prospect who match. NULL if a part other than the second address line is.
CREATE TEMPORARY MACRO person_key(last_name, first_name, line1, line2, postal_code) AS
    upper(last_name || '|' || first_name || '|' || line1 || '|' || coalesce(line2, '') || '|' || postal_code);

-- One row for each batch loaded, whatever the warehouse holds, with the days that the answer key gives it.
CREATE TEMPORARY TABLE BatchDays AS
SELECT
    CAST(b.Batch AS INT) AS Batch,
    max(a.Date) FILTER (WHERE a.Attribute = 'FirstDay') AS FirstDay,
    max(a.Date) FILTER (WHERE a.Attribute = 'LastDay') AS LastDay
FROM generate_series(1, $batches) AS b (Batch)
LEFT JOIN Audit AS a ON a.BatchID = b.Batch AND a.DataSet = 'Batch'
GROUP BY b.Batch;

-- The same with its figures. A missing one is NULL.
CREATE TEMPORARY TABLE Batches AS
SELECT
    b.Batch,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_NEW') AS C_NEW,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_UPDCUST') AS C_UPDCUST,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_INACT') AS C_INACT,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_ID_HIST') AS C_ID_HIST,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_DOB_TO') AS C_DOB_TO,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_DOB_TY') AS C_DOB_TY,
    sum(a.Value) FILTER (WHERE a.Attribute = 'C_TIER_INV') AS C_TIER_INV,
    sum(a.Value) FILTER (WHERE a.Attribute = 'CA_ADDACCT') AS CA_ADDACCT,
    sum(a.Value) FILTER (WHERE a.Attribute = 'CA_CLOSEACCT') AS CA_CLOSEACCT,
    sum(a.Value) FILTER (WHERE a.Attribute = 'CA_UPDACCT') AS CA_UPDACCT,
    sum(a.Value) FILTER (WHERE a.Attribute = 'CA_ID_HIST') AS CA_ID_HIST,
    sum(a.Value) FILTER (WHERE a.Attribute = 'DM_RECORDS') AS DM_RECORDS,
    sum(a.Value) FILTER (WHERE a.Attribute = 'FW_CMP') AS FW_CMP,
    sum(a.Value) FILTER (WHERE a.Attribute = 'FW_SEC') AS FW_SEC,
    sum(a.Value) FILTER (WHERE a.Attribute = 'HH_RECORDS') AS HH_RECORDS,
    sum(a.Value) FILTER (WHERE a.Attribute = 'HR_BROKERS') AS HR_BROKERS,
    sum(a.Value) FILTER (WHERE a.Attribute = 'P_NEW') AS P_NEW,
    sum(a.Value) FILTER (WHERE a.Attribute = 'T_NEW') AS T_NEW,
    sum(a.Value) FILTER (WHERE a.Attribute = 'WH_ACTIVE') AS WH_ACTIVE,
    sum(a.Value) FILTER (WHERE a.Attribute = 'WH_RECORDS') AS WH_RECORDS
FROM BatchDays AS b
LEFT JOIN Audit AS a ON a.BatchID = b.Batch
GROUP BY b.Batch;

-- The 18 tables and their sizes. HasJoinedCount marks those with a 'Row count joined' message.
CREATE TEMPORARY TABLE WarehouseTables AS
SELECT 'DimAccount' AS TableName, false AS HasJoinedCount, count(*) AS RowCount FROM DimAccount
UNION ALL SELECT 'DimBroker', false, count(*) FROM DimBroker
UNION ALL SELECT 'DimCompany', false, count(*) FROM DimCompany
UNION ALL SELECT 'DimCustomer', false, count(*) FROM DimCustomer
UNION ALL SELECT 'DimDate', false, count(*) FROM DimDate
UNION ALL SELECT 'DimSecurity', false, count(*) FROM DimSecurity
UNION ALL SELECT 'DimTime', false, count(*) FROM DimTime
UNION ALL SELECT 'DimTrade', false, count(*) FROM DimTrade
UNION ALL SELECT 'FactCashBalances', true, count(*) FROM FactCashBalances
UNION ALL SELECT 'FactHoldings', true, count(*) FROM FactHoldings
UNION ALL SELECT 'FactMarketHistory', true, count(*) FROM FactMarketHistory
UNION ALL SELECT 'FactWatches', true, count(*) FROM FactWatches
UNION ALL SELECT 'Financial', false, count(*) FROM Financial
UNION ALL SELECT 'Industry', false, count(*) FROM Industry
UNION ALL SELECT 'Prospect', false, count(*) FROM Prospect
UNION ALL SELECT 'StatusType', false, count(*) FROM StatusType
UNION ALL SELECT 'TaxRate', false, count(*) FROM TaxRate
UNION ALL SELECT 'TradeType', false, count(*) FROM TradeType;

-- The messages that hold a count, with the count as a number.
CREATE TEMPORARY TABLE LoggedCounts AS
SELECT
    MessageDateAndTime, BatchID, MessageSource, MessageText, MessageType,
    TRY_CAST(MessageData AS BIGINT) AS Figure
FROM DImessages
WHERE MessageType IN ('Validation', 'Visibility_1', 'Visibility_2');

-- What each batch's validation reported for each table, and the row count of the batch before.
CREATE TEMPORARY TABLE Validations AS
WITH Reported AS (
    SELECT
        CAST(b.Batch AS INT) AS Batch,
        t.TableName,
        t.HasJoinedCount,
        max(m.Figure) FILTER (WHERE m.MessageText = 'Row count') AS RowCount,
        max(m.Figure) FILTER (WHERE m.MessageText = 'Row count joined') AS JoinedCount,
        max(m.Figure) FILTER (WHERE m.MessageText = 'Inactive customers') AS InactiveCustomers,
        max(m.Figure) FILTER (WHERE m.MessageText = 'Inactive watches') AS InactiveWatches
    FROM generate_series(0, $batches) AS b (Batch)
    CROSS JOIN WarehouseTables AS t
    LEFT JOIN LoggedCounts AS m
        ON m.MessageType = 'Validation' AND m.BatchID = b.Batch AND m.MessageSource = t.TableName
    GROUP BY b.Batch, t.TableName, t.HasJoinedCount
)
SELECT this.*, previous.RowCount AS PreviousCount
FROM Reported AS this
JOIN Reported AS previous ON previous.TableName = this.TableName AND previous.Batch = this.Batch - 1;

-- For each fact table and Visibility_1 run, its plain and its joined count.
CREATE TEMPORARY VIEW VisibleJoins AS
SELECT plain.MessageSource AS TableName, plain.Figure AS RowCount, joined.Figure AS JoinedCount
FROM LoggedCounts AS plain
JOIN LoggedCounts AS joined
    ON joined.MessageSource = plain.MessageSource AND joined.MessageDateAndTime = plain.MessageDateAndTime
WHERE plain.MessageType = 'Visibility_1' AND plain.MessageText = 'Row count'
    AND joined.MessageType = 'Visibility_1' AND joined.MessageText = 'Row count joined';

CREATE TEMPORARY VIEW Alerts AS
SELECT BatchID, MessageText FROM DImessages WHERE MessageType = 'Alert';

-- The four dimensions that keep history, in one shape.
CREATE TEMPORARY VIEW Versions AS
SELECT
    'DimAccount' AS TableName, SK_AccountID AS SurrogateKey, CAST(AccountID AS VARCHAR) AS BusinessKey,
    IsCurrent, EffectiveDate, EndDate
FROM DimAccount
UNION ALL
SELECT 'DimCompany', SK_CompanyID, CAST(CompanyID AS VARCHAR), IsCurrent, EffectiveDate, EndDate
FROM DimCompany
UNION ALL
SELECT 'DimCustomer', SK_CustomerID, CAST(CustomerID AS VARCHAR), IsCurrent, EffectiveDate, EndDate
FROM DimCustomer
UNION ALL
SELECT 'DimSecurity', SK_SecurityID, Symbol, IsCurrent, EffectiveDate, EndDate
FROM DimSecurity;

-- The figures that show whether a dimension's history is whole: one row for each table, even an empty one.
CREATE TEMPORARY TABLE Histories AS
WITH Singles AS (
    SELECT
        t.TableName,
        count(v.TableName) AS RowCount,
        count(DISTINCT v.SurrogateKey) AS SurrogateKeys,
        count(DISTINCT v.BusinessKey) AS BusinessKeys,
        count(*) FILTER (WHERE v.EndDate = end_of_time()) AS OpenVersions,
        count(*) FILTER (WHERE v.EffectiveDate = v.EndDate) AS EmptyVersions,
        count(*) FILTER (WHERE v.IsCurrent = (v.EndDate = end_of_time())) AS RightlyFlagged
    FROM WarehouseTables AS t
    LEFT JOIN Versions AS v ON v.TableName = t.TableName
    GROUP BY t.TableName
),
Pairs AS (
    SELECT
        a.TableName,
        count(*) FILTER (WHERE a.EndDate = b.EffectiveDate) AS Successions,
        count(*) FILTER (
            WHERE a.SurrogateKey <> b.SurrogateKey AND in_force(a.EffectiveDate, a.EndDate, b.EffectiveDate)
        ) AS Collisions
    FROM Versions AS a
    JOIN Versions AS b ON b.TableName = a.TableName AND b.BusinessKey = a.BusinessKey
    GROUP BY a.TableName
)
SELECT s.*, coalesce(p.Successions, 0) AS Successions, coalesce(p.Collisions, 0) AS Collisions
FROM Singles AS s
LEFT JOIN Pairs AS p ON p.TableName = s.TableName;

-- Facts with the date that their main date key stands for, or NULL if DimDate lacks the key.
CREATE TEMPORARY VIEW DatedTrades AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN DimTrade AS f ON f.SK_CreateDateID = d.SK_DateID;

CREATE TEMPORARY VIEW DatedCashBalances AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN FactCashBalances AS f ON f.SK_DateID = d.SK_DateID;

CREATE TEMPORARY VIEW DatedHoldings AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN FactHoldings AS f ON f.SK_DateID = d.SK_DateID;

CREATE TEMPORARY VIEW DatedMarketHistory AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN FactMarketHistory AS f ON f.SK_DateID = d.SK_DateID;

CREATE TEMPORARY VIEW DatedWatches AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN FactWatches AS f ON f.SK_DateID_DatePlaced = d.SK_DateID;

CREATE TEMPORARY VIEW DatedProspects AS
SELECT f.*, d.DateValue FROM DimDate AS d RIGHT JOIN Prospect AS f ON f.SK_RecordDateID = d.SK_DateID;

-- Each prospect's nameplate beside the tags that it earns. A tag that is not earned is NULL.
CREATE TEMPORARY VIEW ProspectTags AS
SELECT
    AgencyID,
    MarketingNameplate,
    CASE WHEN NetWorth > 1000000 OR Income > 200000 THEN 'HighValue' END AS HighValue,
    CASE WHEN NumberChildren > 3 OR NumberCreditCards > 5 THEN 'Expenses' END AS Expenses,
    CASE WHEN Age > 45 THEN 'Boomer' END AS Boomer,
    CASE WHEN Income < 50000 OR CreditRating < 600 OR NetWorth < 100000 THEN 'MoneyAlert' END AS MoneyAlert,
    CASE WHEN NumberCars > 3 OR NumberCreditCards > 7 THEN 'Spender' END AS Spender,
    CASE WHEN Age < 25 AND NetWorth > 1000000 THEN 'Inherited' END AS Inherited
FROM Prospect;

-- Each market row with its company's earnings per share in the four quarters before, or NULL without a
-- report.
CREATE TEMPORARY VIEW PricesWithEarnings AS
WITH Earnings AS (
    SELECT
        c.CompanyID,
        4 * CAST(f.FI_YEAR AS INT) + f.FI_QTR + later.Quarters AS QuarterNumber,
        sum(f.FI_BASIC_EPS) AS TrailingEPS
    FROM DimCompany AS c
    JOIN Financial AS f ON f.SK_CompanyID = c.SK_CompanyID
    CROSS JOIN (VALUES (1), (2), (3), (4)) AS later (Quarters)
    WHERE f.FI_YEAR >= (SELECT min(SK_DateID) / 10000 - 1 FROM FactMarketHistory)
    GROUP BY 1, 2
)
SELECT f.*, e.TrailingEPS
FROM DatedMarketHistory AS f
JOIN DimCompany AS c ON c.SK_CompanyID = f.SK_CompanyID
LEFT JOIN Earnings AS e
    ON e.CompanyID = c.CompanyID AND e.QuarterNumber = 4 * year(f.DateValue) + quarter(f.DateValue);
