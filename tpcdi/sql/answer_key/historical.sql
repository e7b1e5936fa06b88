-- The recounts and control totals of the historical load.

-- Cash. Records counts the balances that the transactions must give: one for each account and day.
INSERT INTO SourceTotals (BatchID, Measure, Item, Records, Amount)
WITH AccountDays AS (
    SELECT CT_CA_ID, CAST(CT_DTS AS DATE) AS PostedOn, sum(CT_AMT) AS Amount
    FROM CashTransactionFile
    GROUP BY CT_CA_ID, CAST(CT_DTS AS DATE)
)
SELECT
    $batch,
    CASE WHEN CT_CA_ID IS NULL THEN 'Cash by day' ELSE 'Cash by account' END,
    coalesce(CT_CA_ID, year(PostedOn) * 10000 + month(PostedOn) * 100 + day(PostedOn)),
    count(*),
    sum(Amount)
FROM AccountDays
GROUP BY GROUPING SETS ((CT_CA_ID), (PostedOn));

-- Hash totals: each field has its own weight, so that two swapped columns change the sum.
INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Market days', count(*), sum(DM_CLOSE + 2 * DM_HIGH + 3 * DM_LOW + DM_VOL)
FROM DailyMarketFile;

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT
    $batch, 'Completed trades', count(*),
    sum(T_ID + 2 * T_QTY + 3 * T_BID_PRICE + 4 * T_TRADE_PRICE + 5 * T_CHRG + 6 * T_COMM + 7 * T_TAX)
FROM TradeFile
WHERE T_ST_ID = 'CMPT';

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Holdings', count(*), sum(HH_H_T_ID + 2 * HH_T_ID + 3 * HH_AFTER_QTY)
FROM HoldingHistoryFile;

INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Prospects', count(*), sum(NetWorth) + 2 * sum(Income) + 3 * sum(CreditRating) + 4 * sum(Age)
FROM ProspectFile;

-- Customers and accounts.
CREATE TEMPORARY TABLE RecountedActions AS
SELECT *
FROM read_xml(
    $CustomerMgmt, record => 'Action', unindent => true, repeat => 'Customer/Account',
    columns => 'ActionType VARCHAR PATH @ActionType, ActionTS TIMESTAMP PATH @ActionTS,
                C_ID BIGINT PATH Customer/@C_ID, CA_ID BIGINT PATH Customer/Account/@CA_ID'
);

INSERT INTO SourceTotals (BatchID, Measure, Records)
SELECT $batch, 'Customer versions', count(*)
FROM (
    SELECT DISTINCT C_ID, CAST(ActionTS AS DATE)
    FROM RecountedActions
    WHERE ActionType IN ('NEW', 'UPDCUST', 'INACT')
) AS CustomerDays;

-- An account changes on the days on which an action names it, and on those on which its holder changes.
INSERT INTO SourceTotals (BatchID, Measure, Records)
WITH Holders AS (
    SELECT CA_ID, C_ID, ActionTS, lead(ActionTS) OVER (PARTITION BY CA_ID ORDER BY ActionTS) AS NextTS
    FROM RecountedActions
    WHERE CA_ID IS NOT NULL
),
AccountDays AS (
    SELECT CA_ID, CAST(ActionTS AS DATE) AS ChangedOn
    FROM Holders
    UNION
    SELECT h.CA_ID, CAST(a.ActionTS AS DATE) AS ChangedOn
    FROM RecountedActions AS a
    JOIN Holders AS h ON h.C_ID = a.C_ID
    WHERE a.ActionType IN ('UPDCUST', 'INACT')
        AND a.ActionTS >= h.ActionTS
        AND (a.ActionTS < h.NextTS OR h.NextTS IS NULL)
)
SELECT $batch, 'Account versions', count(*)
FROM AccountDays;

-- INACT closes the accounts held at that moment. One that is opened later, or that changes hands, can stay
-- active under an inactive customer, through any number of versions.
INSERT INTO SourceTotals (BatchID, Measure, Item)
WITH Inactivations AS (
    SELECT C_ID, min(ActionTS) AS ActionTS
    FROM RecountedActions
    WHERE ActionType = 'INACT'
    GROUP BY C_ID
)
SELECT $batch, 'Account with own status', a.CA_ID
FROM Inactivations AS i
RIGHT JOIN RecountedActions AS a ON a.C_ID = i.C_ID
WHERE a.CA_ID IS NOT NULL
GROUP BY a.CA_ID
HAVING bool_or(a.ActionType = 'ADDACCT' AND a.ActionTS >= i.ActionTS) OR min(a.C_ID) <> max(a.C_ID);

DROP TABLE RecountedActions;

-- Companies. A day's last CMP record makes a version, unless it repeats the one before. In a line of
-- FINWIRE the date is at 1, the record type at 16 and the CIK at 79.
INSERT INTO SourceTotals (BatchID, Measure, Records)
WITH CompanyDays AS (
    SELECT substr(Line, 79, 10) AS CIK, max(Line) AS LastLine
    FROM read_fixed_width($FINWIRE, columns => 'Line VARCHAR POSITION(1:)')
    WHERE substr(Line, 16, 3) = 'CMP'
    GROUP BY substr(Line, 79, 10), substr(Line, 1, 8)
),
Changes AS (
    SELECT LastLine, lag(LastLine) OVER (PARTITION BY CIK ORDER BY LastLine) AS PreviousLine
    FROM CompanyDays
)
SELECT $batch, 'Company versions', count(*)
FROM Changes
WHERE PreviousLine IS NULL OR substr(PreviousLine, 16) <> substr(LastLine, 16);

-- Reference files.
INSERT INTO SourceTotals (BatchID, Measure, Records, Amount)
SELECT $batch, 'Dates', count(*), sum(SK_DateID + 2 * WeekID + 3 * FiscalYearID + 4 * FiscalQtrID)
FROM read_csv(
    $Date, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'SK_DateID BIGINT, DateValue VARCHAR, DateDesc VARCHAR, YearID INT, YearDesc VARCHAR,
                QtrID INT, QtrDesc VARCHAR, MonthID INT, MonthDesc VARCHAR, WeekID INT, WeekDesc VARCHAR,
                DayOfWeekNum INT, DayOfWeekDesc VARCHAR, FiscalYearID INT, FiscalYearDesc VARCHAR,
                FiscalQtrID INT, FiscalQtrDesc VARCHAR, HolidayFlag VARCHAR'
);

INSERT INTO SourceTotals (BatchID, Measure, Content)
SELECT $batch, 'Industry', concat_ws('|', IN_ID, IN_NAME, IN_SC_ID)
FROM read_csv(
    $Industry, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'IN_ID VARCHAR, IN_NAME VARCHAR, IN_SC_ID VARCHAR'
);

INSERT INTO SourceTotals (BatchID, Measure, Content)
SELECT $batch, 'StatusType', concat_ws('|', ST_ID, ST_NAME)
FROM read_csv(
    $StatusType, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'ST_ID VARCHAR, ST_NAME VARCHAR'
);

INSERT INTO SourceTotals (BatchID, Measure, Content)
SELECT $batch, 'TaxRate', concat_ws('|', TX_ID, TX_NAME, CAST(TX_RATE AS VARCHAR))
FROM read_csv(
    $TaxRate, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'TX_ID VARCHAR, TX_NAME VARCHAR, TX_RATE DECIMAL(6,5)'
);

INSERT INTO SourceTotals (BatchID, Measure, Content)
SELECT $batch, 'TradeType', concat_ws('|', TT_ID, TT_NAME, TT_IS_SELL, TT_IS_MRKT)
FROM read_csv(
    $TradeType, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'TT_ID VARCHAR, TT_NAME VARCHAR, TT_IS_SELL VARCHAR, TT_IS_MRKT VARCHAR'
);
