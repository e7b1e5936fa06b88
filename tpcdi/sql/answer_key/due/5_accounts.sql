-- All that can change an account, in one order. Within an update, the customers' changes come after
-- Account.txt.
CREATE TEMPORARY TABLE AccountEvents AS
WITH Events AS (
    SELECT
        1 AS Batch, Day, Turn AS Step, CA_ID, C_ID AS Holder, CA_NAME,
        CASE WHEN ActionType <> 'UPDACCT' THEN 'Active' END AS Status,
        sent(HasBroker, CA_B_ID)                            AS Broker,
        sent(HasTaxStatus, CA_TAX_ST)                       AS TaxStatus
    FROM Actions
    WHERE ActionType IN ('NEW', 'ADDACCT', 'UPDACCT') AND CA_ID IS NOT NULL
    UNION ALL
    SELECT
        Batch, BatchDay, Turn, CA_ID, CA_C_ID, concat(CA_NAME), status_name(CA_ST_ID),
        concat(CA_B_ID), concat(CA_TAX_ST)
    FROM LaterAccount
    UNION ALL BY NAME
    SELECT 1 AS Batch, Day, Turn AS Step, CA_ID, 'Inactive' AS Status
    FROM Actions
    WHERE ActionType = 'CLOSEACCT'
    UNION ALL BY NAME
    SELECT
        1 AS Batch, Day, Turn AS Step, C_ID AS Customer,
        CASE WHEN ActionType = 'INACT' THEN 'Inactive' END AS Status
    FROM Actions
    WHERE ActionType IN ('UPDCUST', 'INACT')
    UNION ALL BY NAME
    SELECT
        BatchID AS Batch, EffectiveDate AS Day, CustomerID AS Customer,
        CASE WHEN Status = 'Inactive' AND Earlier IS DISTINCT FROM Status THEN Status END AS Status
    FROM (
        SELECT *, lag(Status) OVER (PARTITION BY CustomerID ORDER BY EffectiveDate) AS Earlier
        FROM DueDimCustomer
    )
    WHERE BatchID > 1
)
SELECT *, row_number() OVER (ORDER BY Batch, Step NULLS LAST) AS Turn FROM Events;

CREATE TEMPORARY VIEW DueDimAccount AS
WITH Tenures AS (
    SELECT CA_ID, Holder, Turn AS Since, lead(Turn) OVER (PARTITION BY CA_ID ORDER BY Turn) AS Until
    FROM AccountEvents
    WHERE Holder IS NOT NULL
),
Changes AS (
    FROM AccountEvents WHERE CA_ID IS NOT NULL
    UNION ALL
    SELECT e.* REPLACE (t.CA_ID AS CA_ID)
    FROM AccountEvents AS e
    JOIN Tenures AS t ON t.Holder = e.Customer AND e.Turn > t.Since AND (e.Turn < t.Until) IS NOT FALSE
)
SELECT
    d.CA_ID                                                AS AccountID,
    d.Day                                                  AS EffectiveDate,
    max(Batch)                                             AS BatchID,
    max_by(Holder, Turn) FILTER (WHERE Holder IS NOT NULL) AS CustomerID,
    CAST(last_sent(Broker) AS BIGINT)                      AS BrokerID,
    last_sent(Status)                                      AS Status,
    last_sent(CA_NAME)                                     AS AccountDesc,
    CAST(last_sent(TaxStatus) AS INT)                      AS TaxStatus
FROM (SELECT DISTINCT CA_ID, Day FROM Changes) AS d
JOIN Changes AS c ON c.CA_ID = d.CA_ID AND c.Day <= d.Day
GROUP BY d.CA_ID, d.Day;
