-- The files that only the historical load has. Each parameter is the list of a source's files.

CREATE OR REPLACE TEMPORARY MACRO cdc_columns() AS '';
CREATE OR REPLACE TEMPORARY MACRO watch_order() AS W_DTS;

CREATE OR REPLACE TEMPORARY VIEW DateFile AS
SELECT * FROM read_csv(
    $Date, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => '
        SK_DateID         BIGINT NOT NULL,
        DateValue         DATE NOT NULL,
        DateDesc          VARCHAR(20) NOT NULL,
        CalendarYearID    SMALLINT NOT NULL,
        CalendarYearDesc  VARCHAR(20) NOT NULL,
        CalendarQtrID     INT NOT NULL,
        CalendarQtrDesc   VARCHAR(20) NOT NULL,
        CalendarMonthID   INT NOT NULL,
        CalendarMonthDesc VARCHAR(20) NOT NULL,
        CalendarWeekID    INT NOT NULL,
        CalendarWeekDesc  VARCHAR(20) NOT NULL,
        DayOfWeekNum      TINYINT NOT NULL,
        DayOfWeekDesc     VARCHAR(10) NOT NULL,
        FiscalYearID      SMALLINT NOT NULL,
        FiscalYearDesc    VARCHAR(20) NOT NULL,
        FiscalQtrID       INT NOT NULL,
        FiscalQtrDesc     VARCHAR(20) NOT NULL,
        HolidayFlag       BOOLEAN'
);

CREATE OR REPLACE TEMPORARY VIEW TimeFile AS
SELECT * FROM read_csv(
    $Time, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => '
        SK_TimeID       BIGINT NOT NULL,
        TimeValue       TIME NOT NULL,
        HourID          TINYINT NOT NULL,
        HourDesc        VARCHAR(20) NOT NULL,
        MinuteID        TINYINT NOT NULL,
        MinuteDesc      VARCHAR(20) NOT NULL,
        SecondID        TINYINT NOT NULL,
        SecondDesc      VARCHAR(20) NOT NULL,
        MarketHoursFlag BOOLEAN,
        OfficeHoursFlag BOOLEAN'
);

CREATE OR REPLACE TEMPORARY VIEW IndustryFile AS
SELECT * FROM read_csv(
    $Industry, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'IN_ID VARCHAR(2) NOT NULL, IN_NAME VARCHAR(50) NOT NULL, IN_SC_ID VARCHAR(4) NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW StatusTypeFile AS
SELECT * FROM read_csv(
    $StatusType, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'ST_ID VARCHAR(4) NOT NULL, ST_NAME VARCHAR(10) NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW TaxRateFile AS
SELECT * FROM read_csv(
    $TaxRate, delim => '|', quote => '', auto_detect => false, header => false,
    columns => 'TX_ID VARCHAR(4) NOT NULL, TX_NAME VARCHAR(50) NOT NULL, TX_RATE DECIMAL(6,5) NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW TradeTypeFile AS
SELECT * FROM read_csv(
    $TradeType, delim => '|', quote => '', auto_detect => false, header => false,
    columns => '
        TT_ID      VARCHAR(3) NOT NULL,
        TT_NAME    VARCHAR(12) NOT NULL,
        TT_IS_SELL TINYINT NOT NULL,
        TT_IS_MRKT TINYINT NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW HRFile AS
SELECT * FROM read_csv(
    $HR, auto_detect => false, header => false, allow_quoted_nulls => true,
    filename => true, line => true,
    columns => '
        EmployeeID        BIGINT NOT NULL,
        ManagerID         BIGINT,
        EmployeeFirstName VARCHAR(50),
        EmployeeLastName  VARCHAR(50),
        EmployeeMI        VARCHAR(1),
        EmployeeJobCode   INT,
        EmployeeBranch    VARCHAR(50),
        EmployeeOffice    VARCHAR(50),
        EmployeePhone     VARCHAR(14)'
);

CREATE OR REPLACE TEMPORARY VIEW TradeHistoryFile AS
SELECT * FROM read_csv(
    $TradeHistory, delim => '|', quote => '', auto_detect => false, header => false,
    columns => $$
        TH_T_ID  BIGINT NOT NULL,
        TH_DTS   TIMESTAMP NOT NULL,
        TH_ST_ID ENUM('PNDG', 'SBMT', 'CMPT', 'CNCL') NOT NULL$$
);

-- FINWIRE mixes three types of record.

CREATE OR REPLACE TEMPORARY MACRO finwire_columns() AS $$
    PTS     TIMESTAMP NOT NULL                 POSITION(1:15),
    RecType ENUM('CMP', 'SEC', 'FIN') NOT NULL POSITION(16:18),$$;

-- Content is all fields at once, which shows repeats.
CREATE OR REPLACE TEMPORARY VIEW CompanyFile AS
SELECT * FROM read_fixed_width(
    $FINWIRE, type_column => 'RecType', type_value => 'CMP', record_length => 543, encoding => 'utf-8',
    dateformat => '%Y%m%d', timestampformat => '%Y%m%d-%H%M%S', keep_leading_spaces => true,
    filename => true, line => true,
    columns => finwire_columns() || '
        Content       VARCHAR          POSITION(19:),
        CompanyName   VARCHAR NOT NULL POSITION(19:78),
        CIK           BIGINT NOT NULL  POSITION(79:88),
        Status        VARCHAR NOT NULL POSITION(89:92),
        IndustryID    VARCHAR NOT NULL POSITION(93:94),
        SPrating      VARCHAR          POSITION(95:98),
        FoundingDate  DATE             POSITION(99:106),
        AddrLine1     VARCHAR          POSITION(107:186),
        AddrLine2     VARCHAR          POSITION(187:266),
        PostalCode    VARCHAR NOT NULL POSITION(267:278),
        City          VARCHAR NOT NULL POSITION(279:303),
        StateProvince VARCHAR NOT NULL POSITION(304:323),
        Country       VARCHAR          POSITION(324:347),
        CEOname       VARCHAR NOT NULL POSITION(348:393),
        Description   VARCHAR NOT NULL POSITION(394:543)'
);

CREATE OR REPLACE TEMPORARY VIEW SecurityFile AS
SELECT * FROM read_fixed_width(
    $FINWIRE, type_column => 'RecType', type_value => 'SEC', record_length => 220, encoding => 'utf-8',
    dateformat => '%Y%m%d', timestampformat => '%Y%m%d-%H%M%S', keep_leading_spaces => true,
    filename => true, line => true,
    columns => finwire_columns() || '
        Symbol          VARCHAR NOT NULL       POSITION(19:33),
        IssueType       VARCHAR NOT NULL       POSITION(34:39),
        Status          VARCHAR NOT NULL       POSITION(40:43),
        Name            VARCHAR NOT NULL       POSITION(44:113),
        ExID            VARCHAR NOT NULL       POSITION(114:119),
        ShOut           BIGINT NOT NULL        POSITION(120:132),
        FirstTradeDate  DATE NOT NULL          POSITION(133:140),
        FirstTradeExchg DATE NOT NULL          POSITION(141:148),
        Dividend        DECIMAL(10,2) NOT NULL POSITION(149:160),
        CoNameOrCIK     VARCHAR NOT NULL       POSITION(161:220)'
);

CREATE OR REPLACE TEMPORARY VIEW FinancialFile AS
SELECT * FROM read_fixed_width(
    $FINWIRE, type_column => 'RecType', type_value => 'FIN', record_length => 246, encoding => 'utf-8',
    dateformat => '%Y%m%d', timestampformat => '%Y%m%d-%H%M%S', keep_leading_spaces => true,
    filename => true, line => true,
    columns => finwire_columns() || $$
        Year         SMALLINT NOT NULL      POSITION(19:22),
        Quarter      ENUM('1', '2', '3', '4') NOT NULL
                                            POSITION(23:23),
        QtrStartDate DATE NOT NULL          POSITION(24:31),
        PostingDate  DATE                   POSITION(32:39),
        Revenue      DECIMAL(15,2) NOT NULL POSITION(40:56),
        Earnings     DECIMAL(15,2) NOT NULL POSITION(57:73),
        EPS          DECIMAL(10,2) NOT NULL POSITION(74:85),
        DilutedEPS   DECIMAL(10,2) NOT NULL POSITION(86:97),
        Margin       DECIMAL(10,2) NOT NULL POSITION(98:109),
        Inventory    DECIMAL(15,2) NOT NULL POSITION(110:126),
        Assets       DECIMAL(15,2) NOT NULL POSITION(127:143),
        Liabilities  DECIMAL(15,2) NOT NULL POSITION(144:160),
        ShOut        BIGINT NOT NULL        POSITION(161:173),
        DilutedShOut BIGINT NOT NULL        POSITION(174:186),
        CoNameOrCIK  VARCHAR NOT NULL       POSITION(187:246)$$
);

-- One row for each Account element of an action, or one for the action if it has none. Absent text is
-- NULL and empty text is ''. Numbers and dates are NULL either way, so a flag says whether they are there.
CREATE OR REPLACE TEMPORARY VIEW CustomerMgmtFile AS
SELECT * FROM read_xml(
    $CustomerMgmt, record => 'Action', unindent => true, repeat => 'Customer/Account',
    filename => true, line => true,
    columns => $$
        ActionType ENUM('NEW', 'UPDCUST', 'INACT', 'ADDACCT', 'UPDACCT', 'CLOSEACCT') NOT NULL
                                         PATH @ActionType,
        ActionTS      TIMESTAMP NOT NULL PATH @ActionTS,
        ActionNumber  BIGINT             ORDINAL PATH .,
        C_ID          BIGINT NOT NULL    PATH Customer/@C_ID,
        C_TAX_ID      VARCHAR(20)        PATH Customer/@C_TAX_ID,
        C_GNDR        VARCHAR            PATH Customer/@C_GNDR,
        C_TIER        TINYINT            PATH Customer/@C_TIER,
        HasTier       BOOLEAN            EXISTS PATH Customer/@C_TIER,
        C_DOB         DATE               PATH Customer/@C_DOB,
        HasDOB        BOOLEAN            EXISTS PATH Customer/@C_DOB,
        C_L_NAME      VARCHAR(30)        PATH Customer/Name/C_L_NAME,
        C_F_NAME      VARCHAR(30)        PATH Customer/Name/C_F_NAME,
        C_M_NAME      VARCHAR(1)         PATH Customer/Name/C_M_NAME,
        C_ADLINE1     VARCHAR(80)        PATH Customer/Address/C_ADLINE1,
        C_ADLINE2     VARCHAR(80)        PATH Customer/Address/C_ADLINE2,
        C_ZIPCODE     VARCHAR(12)        PATH Customer/Address/C_ZIPCODE,
        C_CITY        VARCHAR(25)        PATH Customer/Address/C_CITY,
        C_STATE_PROV  VARCHAR(20)        PATH Customer/Address/C_STATE_PROV,
        C_CTRY        VARCHAR(24)        PATH Customer/Address/C_CTRY,
        C_PRIM_EMAIL  VARCHAR(50)        PATH Customer/ContactInfo/C_PRIM_EMAIL,
        C_ALT_EMAIL   VARCHAR(50)        PATH Customer/ContactInfo/C_ALT_EMAIL,
        HasPhone1     BOOLEAN            EXISTS PATH Customer/ContactInfo/C_PHONE_1,
        C_CTRY_1      VARCHAR            PATH Customer/ContactInfo/C_PHONE_1/C_CTRY_CODE,
        C_AREA_1      VARCHAR            PATH Customer/ContactInfo/C_PHONE_1/C_AREA_CODE,
        C_LOCAL_1     VARCHAR            PATH Customer/ContactInfo/C_PHONE_1/C_LOCAL,
        C_EXT_1       VARCHAR            PATH Customer/ContactInfo/C_PHONE_1/C_EXT,
        HasPhone2     BOOLEAN            EXISTS PATH Customer/ContactInfo/C_PHONE_2,
        C_CTRY_2      VARCHAR            PATH Customer/ContactInfo/C_PHONE_2/C_CTRY_CODE,
        C_AREA_2      VARCHAR            PATH Customer/ContactInfo/C_PHONE_2/C_AREA_CODE,
        C_LOCAL_2     VARCHAR            PATH Customer/ContactInfo/C_PHONE_2/C_LOCAL,
        C_EXT_2       VARCHAR            PATH Customer/ContactInfo/C_PHONE_2/C_EXT,
        HasPhone3     BOOLEAN            EXISTS PATH Customer/ContactInfo/C_PHONE_3,
        C_CTRY_3      VARCHAR            PATH Customer/ContactInfo/C_PHONE_3/C_CTRY_CODE,
        C_AREA_3      VARCHAR            PATH Customer/ContactInfo/C_PHONE_3/C_AREA_CODE,
        C_LOCAL_3     VARCHAR            PATH Customer/ContactInfo/C_PHONE_3/C_LOCAL,
        C_EXT_3       VARCHAR            PATH Customer/ContactInfo/C_PHONE_3/C_EXT,
        C_LCL_TX_ID   VARCHAR            PATH Customer/TaxInfo/C_LCL_TX_ID,
        C_NAT_TX_ID   VARCHAR            PATH Customer/TaxInfo/C_NAT_TX_ID,
        AccountNumber BIGINT             ORDINAL PATH Customer/Account,
        CA_ID         BIGINT             PATH Customer/Account/@CA_ID,
        CA_TAX_ST     TINYINT            PATH Customer/Account/@CA_TAX_ST,
        HasTaxStatus  BOOLEAN            EXISTS PATH Customer/Account/@CA_TAX_ST,
        CA_B_ID       BIGINT             PATH Customer/Account/CA_B_ID,
        HasBroker     BOOLEAN            EXISTS PATH Customer/Account/CA_B_ID,
        CA_NAME       VARCHAR(50)        PATH Customer/Account/CA_NAME$$
);
