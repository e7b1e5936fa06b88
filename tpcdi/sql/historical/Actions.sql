-- CustomerMgmt.xml, read once for customers and accounts. Turn is the order in which changes apply.

CREATE TEMPORARY TABLE Actions AS
SELECT
    *,
    date_of(ActionTS) AS ChangedOn,
    row_number() OVER (
        ORDER BY ActionTS, array_position($CustomerMgmt, filename), ActionNumber, AccountNumber
    ) AS Turn
FROM CustomerMgmtFile;

-- Each action that gives a customer's fields, once, however many accounts it names.
CREATE TEMPORARY VIEW CustomerRecords AS
SELECT *, ActionType = 'NEW' AS NeedsTier
FROM Actions
WHERE ActionType IN ('NEW', 'UPDCUST') AND coalesce(AccountNumber, 1) = 1;
