-- The files that every batch has. In an update, all but Prospect.csv start with cdc_columns().
-- In all sources, a text has the length of the column that it is copied to, so that an error names its line.

CREATE OR REPLACE TEMPORARY VIEW CashTransactionFile AS
SELECT * FROM read_csv(
    $CashTransaction, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        CT_CA_ID BIGINT NOT NULL,
        CT_DTS   TIMESTAMP NOT NULL,
        CT_AMT   DECIMAL(10,2) NOT NULL,
        CT_NAME  VARCHAR'
);

CREATE OR REPLACE TEMPORARY VIEW DailyMarketFile AS
SELECT * FROM read_csv(
    $DailyMarket, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        DM_DATE   DATE NOT NULL,
        DM_S_SYMB VARCHAR NOT NULL,
        DM_CLOSE  DECIMAL(8,2) NOT NULL,
        DM_HIGH   DECIMAL(8,2) NOT NULL,
        DM_LOW    DECIMAL(8,2) NOT NULL,
        DM_VOL    BIGINT NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW HoldingHistoryFile AS
SELECT * FROM read_csv(
    $HoldingHistory, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        HH_H_T_ID     BIGINT NOT NULL,
        HH_T_ID       BIGINT NOT NULL,
        HH_BEFORE_QTY INT,
        HH_AFTER_QTY  INT NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW TradeFile AS
SELECT * FROM read_csv(
    $Trade, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        T_ID          BIGINT NOT NULL,
        T_DTS         TIMESTAMP NOT NULL,
        T_ST_ID       VARCHAR NOT NULL,
        T_TT_ID       VARCHAR NOT NULL,
        T_IS_CASH     BOOLEAN NOT NULL,
        T_S_SYMB      VARCHAR NOT NULL,
        T_QTY         INT NOT NULL,
        T_BID_PRICE   DECIMAL(8,2) NOT NULL,
        T_CA_ID       BIGINT NOT NULL,
        T_EXEC_NAME   VARCHAR(64) NOT NULL,
        T_TRADE_PRICE DECIMAL(8,2),
        T_CHRG        DECIMAL(10,2),
        T_COMM        DECIMAL(10,2),
        T_TAX         DECIMAL(10,2)'
);

CREATE OR REPLACE TEMPORARY VIEW WatchHistoryFile AS
SELECT * FROM read_csv(
    $WatchHistory, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || $$
        W_C_ID   BIGINT NOT NULL,
        W_S_SYMB VARCHAR NOT NULL,
        W_DTS    TIMESTAMP NOT NULL,
        W_ACTION ENUM('ACTV', 'CNCL') NOT NULL$$
);

CREATE OR REPLACE TEMPORARY VIEW ProspectFile AS
SELECT * FROM read_csv(
    $Prospect, auto_detect => false, header => false, allow_quoted_nulls => true,
    columns => '
        AgencyID          VARCHAR(30) NOT NULL,
        LastName          VARCHAR(30) NOT NULL,
        FirstName         VARCHAR(30) NOT NULL,
        MiddleInitial     VARCHAR(1),
        Gender            VARCHAR(1),
        AddressLine1      VARCHAR(80),
        AddressLine2      VARCHAR(80),
        PostalCode        VARCHAR(12),
        City              VARCHAR(25) NOT NULL,
        State             VARCHAR(20) NOT NULL,
        Country           VARCHAR(24),
        Phone             VARCHAR(30),
        Income            INT,
        NumberCars        TINYINT,
        NumberChildren    TINYINT,
        MaritalStatus     VARCHAR(1),
        Age               SMALLINT,
        CreditRating      SMALLINT,
        OwnOrRentFlag     VARCHAR(1),
        Employer          VARCHAR(30),
        NumberCreditCards TINYINT,
        NetWorth          BIGINT'
);
