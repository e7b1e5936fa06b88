-- An action gives only the fields that change, and CLOSEACCT only the status.
-- INACT closes the accounts that the customer holds at that moment.
APPLY CHANGES INTO temp.AccountVersions FROM (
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
    )
    SELECT * EXCLUDE (NextTurn) FROM Given
    UNION ALL BY NAME
    SELECT not_empty(CA_ID, 'CA_ID') AS CA_ID, ChangedOn, Turn, filename, line, 'Inactive' AS Status
    FROM Actions
    WHERE ActionType = 'CLOSEACCT'
    UNION ALL BY NAME
    SELECT held.CA_ID, i.ChangedOn, i.Turn, i.filename, i.line, 'Inactive' AS Status
    FROM Actions AS i
    JOIN Given AS held
        ON held.C_ID = i.C_ID AND held.Turn < i.Turn AND (i.Turn < NextTurn OR NextTurn IS NULL)
    WHERE i.ActionType = 'INACT'
)
KEYS (CA_ID) IGNORE NULL UPDATES SEQUENCE BY ChangedOn, Turn TRACK HISTORY ON ChangedOn;
