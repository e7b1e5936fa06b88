INSERT INTO DimAccount
WITH Given AS (
    SELECT
        C_ID, CA_NAME, ChangedOn, Turn, filename, line,
        not_empty(CA_ID, 'CA_ID')                           AS CA_ID,
        CASE WHEN ActionType <> 'UPDACCT' THEN 'Active' END AS Status,
        as_sent(HasBroker, CA_B_ID)                         AS CA_B_ID,
        as_sent(HasTaxStatus, CA_TAX_ST)                    AS CA_TAX_ST,
        lead(Turn) OVER (PARTITION BY CA_ID ORDER BY Turn)  AS NextTurn
    FROM Actions
    WHERE ActionType IN ('ADDACCT', 'UPDACCT') OR (ActionType = 'NEW' AND AccountNumber > 0)
),
-- CLOSEACCT changes nothing but the status. INACT closes the accounts that the customer holds at that moment.
Closings AS (
    SELECT not_empty(CA_ID, 'CA_ID') AS CA_ID, ChangedOn, Turn, filename, line
    FROM Actions
    WHERE ActionType = 'CLOSEACCT'
    UNION ALL
    SELECT held.CA_ID, i.ChangedOn, i.Turn, i.filename, i.line
    FROM Inactivations AS i
    JOIN Given AS held
        ON held.C_ID = i.C_ID AND held.Turn < i.Turn AND (i.Turn < held.NextTurn OR held.NextTurn IS NULL)
),
States AS (
    SELECT
        CA_ID, ChangedOn, Turn, filename, line,
        last_value(C_ID) IGNORE NULLS OVER SoFar AS C_ID,
        latest(Status)                           AS Status,
        CAST(latest(CA_B_ID) AS BIGINT)          AS CA_B_ID,
        CAST(latest(CA_TAX_ST) AS TINYINT)       AS CA_TAX_ST,
        latest(CA_NAME)                          AS CA_NAME
    FROM (FROM Given UNION ALL BY NAME SELECT *, 'Inactive' AS Status FROM Closings)
    WINDOW SoFar AS (PARTITION BY CA_ID ORDER BY Turn ROWS UNBOUNDED PRECEDING)
),
-- The last state of each day.
OwnVersions AS (
    SELECT *, coalesce(lead(ChangedOn) OVER (PARTITION BY CA_ID ORDER BY Turn), end_of_time()) AS EndsOn
    FROM States
    WHERE ChangedOn IS DISTINCT FROM lead(ChangedOn) OVER (PARTITION BY CA_ID ORDER BY Turn)
),
-- One row for each pair of an account's version and a version of its holder. Dates says since when
-- the account, and since when both, have been so.
Pairs AS (
    SELECT
        a.*,
        c.SK_CustomerID,
        c.EffectiveDate                                                                    AS CustomerFrom,
        least(a.EndsOn, c.EndDate)                                                         AS EndDate,
        list_sort_asc_null_last(list(a.ChangedOn, greatest(a.ChangedOn, c.EffectiveDate))) AS Dates
    FROM OwnVersions AS a
    LEFT JOIN DimCustomer AS c
        ON c.CustomerID = a.C_ID AND overlap(a.ChangedOn, a.EndsOn, c.EffectiveDate, c.EndDate)
),
-- A pair starts with whichever of its dates is new.
Versions AS (
    SELECT *, list_first_difference(Dates, lag(Dates) OVER (PARTITION BY CA_ID ORDER BY Dates)) AS StartsOn
    FROM Pairs
)
SELECT
    surrogate_key_int64() OVER (PARTITION BY CA_ID, StartsOn) AS SK_AccountID,
    CA_ID                                                     AS AccountID,
    found(
        b.SK_BrokerID, 'DimBroker', 'CA_B_ID', not_empty(CA_B_ID, 'CA_B_ID')
    )                                                         AS SK_BrokerID,
    found_on(
        CASE WHEN CustomerFrom <= StartsOn THEN SK_CustomerID END,
        'DimCustomer', 'C_ID', found(C_ID, 'DimAccount', 'CA_ID', CA_ID), StartsOn
    )                                                         AS SK_CustomerID,
    found(Status, 'DimAccount', 'CA_ID', CA_ID)               AS Status,
    CA_NAME                                                   AS AccountDesc,
    CA_TAX_ST                                                 AS TaxStatus,
    v.EndDate = end_of_time()                                 AS IsCurrent,
    $batch                                                    AS BatchID,
    StartsOn                                                  AS EffectiveDate,
    v.EndDate
FROM Versions AS v
LEFT JOIN DimBroker AS b ON b.BrokerID = CA_B_ID;
