-- The warehouse. docs/benchmark/warehouse.md gives each table's grain and keys.

CREATE TABLE DimAccount (
    SK_AccountID  BIGINT NOT NULL,
    AccountID     BIGINT NOT NULL,
    SK_BrokerID   BIGINT NOT NULL,
    SK_CustomerID BIGINT NOT NULL,
    Status        VARCHAR(10) NOT NULL,
    AccountDesc   VARCHAR(50),
    TaxStatus     TINYINT,
    IsCurrent     BOOLEAN NOT NULL,
    BatchID       INT NOT NULL,
    EffectiveDate DATE NOT NULL,
    EndDate       DATE NOT NULL
);

CREATE TABLE DimBroker (
    SK_BrokerID   BIGINT NOT NULL,
    BrokerID      BIGINT NOT NULL,
    ManagerID     BIGINT,
    FirstName     VARCHAR(50) NOT NULL,
    LastName      VARCHAR(50) NOT NULL,
    MiddleInitial VARCHAR(1),
    Branch        VARCHAR(50),
    Office        VARCHAR(50),
    Phone         VARCHAR(14),
    IsCurrent     BOOLEAN NOT NULL,
    BatchID       INT NOT NULL,
    EffectiveDate DATE NOT NULL,
    EndDate       DATE NOT NULL
);

CREATE TABLE DimCompany (
    SK_CompanyID  BIGINT NOT NULL,
    CompanyID     BIGINT NOT NULL,
    Status        VARCHAR(10) NOT NULL,
    Name          VARCHAR(60) NOT NULL,
    Industry      VARCHAR(50) NOT NULL,
    SPrating      VARCHAR(4),
    isLowGrade    BOOLEAN,
    CEO           VARCHAR(100) NOT NULL,
    AddressLine1  VARCHAR(80),
    AddressLine2  VARCHAR(80),
    PostalCode    VARCHAR(12) NOT NULL,
    City          VARCHAR(25) NOT NULL,
    StateProv     VARCHAR(20) NOT NULL,
    Country       VARCHAR(24),
    Description   VARCHAR(150) NOT NULL,
    FoundingDate  DATE,
    IsCurrent     BOOLEAN NOT NULL,
    BatchID       INT NOT NULL,
    EffectiveDate DATE NOT NULL,
    EndDate       DATE NOT NULL
);

CREATE TABLE DimCustomer (
    SK_CustomerID       BIGINT NOT NULL,
    CustomerID          BIGINT NOT NULL,
    TaxID               VARCHAR(20) NOT NULL,
    Status              VARCHAR(10) NOT NULL,
    LastName            VARCHAR(30) NOT NULL,
    FirstName           VARCHAR(30) NOT NULL,
    MiddleInitial       VARCHAR(1),
    Gender              VARCHAR(1),
    Tier                TINYINT,
    DOB                 DATE NOT NULL,
    AddressLine1        VARCHAR(80) NOT NULL,
    AddressLine2        VARCHAR(80),
    PostalCode          VARCHAR(12) NOT NULL,
    City                VARCHAR(25) NOT NULL,
    StateProv           VARCHAR(20) NOT NULL,
    Country             VARCHAR(24),
    Phone1              VARCHAR(30),
    Phone2              VARCHAR(30),
    Phone3              VARCHAR(30),
    Email1              VARCHAR(50),
    Email2              VARCHAR(50),
    NationalTaxRateDesc VARCHAR(50),
    NationalTaxRate     DECIMAL(6,5),
    LocalTaxRateDesc    VARCHAR(50),
    LocalTaxRate        DECIMAL(6,5),
    AgencyID            VARCHAR(30),
    CreditRating        INT,
    NetWorth            BIGINT,
    MarketingNameplate  VARCHAR(100),
    IsCurrent           BOOLEAN NOT NULL,
    BatchID             INT NOT NULL,
    EffectiveDate       DATE NOT NULL,
    EndDate             DATE NOT NULL
);

CREATE TABLE DimDate (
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
    HolidayFlag       BOOLEAN
);

CREATE TABLE DimSecurity (
    SK_SecurityID        BIGINT NOT NULL,
    Symbol               VARCHAR(15) NOT NULL,
    Issue                VARCHAR(6) NOT NULL,
    Status               VARCHAR(10) NOT NULL,
    Name                 VARCHAR(70) NOT NULL,
    ExchangeID           VARCHAR(6) NOT NULL,
    SK_CompanyID         BIGINT NOT NULL,
    SharesOutstanding    BIGINT NOT NULL,
    FirstTrade           DATE NOT NULL,
    FirstTradeOnExchange DATE NOT NULL,
    Dividend             DECIMAL(10,2) NOT NULL,
    IsCurrent            BOOLEAN NOT NULL,
    BatchID              INT NOT NULL,
    EffectiveDate        DATE NOT NULL,
    EndDate              DATE NOT NULL
);

CREATE TABLE DimTime (
    SK_TimeID       BIGINT NOT NULL,
    TimeValue       TIME NOT NULL,
    HourID          TINYINT NOT NULL,
    HourDesc        VARCHAR(20) NOT NULL,
    MinuteID        TINYINT NOT NULL,
    MinuteDesc      VARCHAR(20) NOT NULL,
    SecondID        TINYINT NOT NULL,
    SecondDesc      VARCHAR(20) NOT NULL,
    MarketHoursFlag BOOLEAN,
    OfficeHoursFlag BOOLEAN
);

CREATE TABLE DimTrade (
    TradeID         BIGINT NOT NULL,
    SK_BrokerID     BIGINT,
    SK_CreateDateID BIGINT NOT NULL,
    SK_CreateTimeID BIGINT NOT NULL,
    SK_CloseDateID  BIGINT,
    SK_CloseTimeID  BIGINT,
    Status          VARCHAR(10) NOT NULL,
    Type            VARCHAR(12) NOT NULL,
    CashFlag        BOOLEAN NOT NULL,
    SK_SecurityID   BIGINT NOT NULL,
    SK_CompanyID    BIGINT NOT NULL,
    Quantity        INT NOT NULL,
    BidPrice        DECIMAL(8,2) NOT NULL,
    SK_CustomerID   BIGINT NOT NULL,
    SK_AccountID    BIGINT NOT NULL,
    ExecutedBy      VARCHAR(64) NOT NULL,
    TradePrice      DECIMAL(8,2),
    Fee             DECIMAL(10,2),
    Commission      DECIMAL(10,2),
    Tax             DECIMAL(10,2),
    BatchID         INT NOT NULL
);

CREATE TABLE FactCashBalances (
    SK_CustomerID BIGINT NOT NULL,
    SK_AccountID  BIGINT NOT NULL,
    SK_DateID     BIGINT NOT NULL,
    Cash          DECIMAL(15,2) NOT NULL,
    BatchID       INT NOT NULL
);

CREATE TABLE FactHoldings (
    TradeID        BIGINT NOT NULL,
    CurrentTradeID BIGINT NOT NULL,
    SK_CustomerID  BIGINT NOT NULL,
    SK_AccountID   BIGINT NOT NULL,
    SK_SecurityID  BIGINT NOT NULL,
    SK_CompanyID   BIGINT NOT NULL,
    SK_DateID      BIGINT NOT NULL,
    SK_TimeID      BIGINT NOT NULL,
    CurrentPrice   DECIMAL(8,2),
    CurrentHolding INT NOT NULL,
    BatchID        INT NOT NULL
);

CREATE TABLE FactMarketHistory (
    SK_SecurityID           BIGINT NOT NULL,
    SK_CompanyID            BIGINT NOT NULL,
    SK_DateID               BIGINT NOT NULL,
    PERatio                 DECIMAL(10,2),
    Yield                   DECIMAL(5,2) NOT NULL,
    FiftyTwoWeekHigh        DECIMAL(8,2) NOT NULL,
    SK_FiftyTwoWeekHighDate BIGINT NOT NULL,
    FiftyTwoWeekLow         DECIMAL(8,2) NOT NULL,
    SK_FiftyTwoWeekLowDate  BIGINT NOT NULL,
    ClosePrice              DECIMAL(8,2) NOT NULL,
    DayHigh                 DECIMAL(8,2) NOT NULL,
    DayLow                  DECIMAL(8,2) NOT NULL,
    Volume                  BIGINT NOT NULL,
    BatchID                 INT NOT NULL
);

CREATE TABLE FactWatches (
    SK_CustomerID         BIGINT NOT NULL,
    SK_SecurityID         BIGINT NOT NULL,
    SK_DateID_DatePlaced  BIGINT NOT NULL,
    SK_DateID_DateRemoved BIGINT,
    BatchID               INT NOT NULL
);

CREATE TABLE Financial (
    SK_CompanyID      BIGINT NOT NULL,
    FI_YEAR           SMALLINT NOT NULL,
    FI_QTR            TINYINT NOT NULL,
    FI_QTR_START_DATE DATE NOT NULL,
    FI_REVENUE        DECIMAL(15,2) NOT NULL,
    FI_NET_EARN       DECIMAL(15,2) NOT NULL,
    FI_BASIC_EPS      DECIMAL(10,2) NOT NULL,
    FI_DILUT_EPS      DECIMAL(10,2) NOT NULL,
    FI_MARGIN         DECIMAL(10,2) NOT NULL,
    FI_INVENTORY      DECIMAL(15,2) NOT NULL,
    FI_ASSETS         DECIMAL(15,2) NOT NULL,
    FI_LIABILITY      DECIMAL(15,2) NOT NULL,
    FI_OUT_BASIC      BIGINT NOT NULL,
    FI_OUT_DILUT      BIGINT NOT NULL
);

CREATE TABLE Industry (
    IN_ID    VARCHAR(2) NOT NULL,
    IN_NAME  VARCHAR(50) NOT NULL,
    IN_SC_ID VARCHAR(4) NOT NULL
);

CREATE TABLE Prospect (
    AgencyID           VARCHAR(30) NOT NULL,
    SK_RecordDateID    BIGINT NOT NULL,
    SK_UpdateDateID    BIGINT NOT NULL,
    BatchID            INT NOT NULL,
    IsCustomer         BOOLEAN NOT NULL,
    LastName           VARCHAR(30) NOT NULL,
    FirstName          VARCHAR(30) NOT NULL,
    MiddleInitial      VARCHAR(1),
    Gender             VARCHAR(1),
    AddressLine1       VARCHAR(80),
    AddressLine2       VARCHAR(80),
    PostalCode         VARCHAR(12),
    City               VARCHAR(25) NOT NULL,
    State              VARCHAR(20) NOT NULL,
    Country            VARCHAR(24),
    Phone              VARCHAR(30),
    Income             INT,
    NumberCars         TINYINT,
    NumberChildren     TINYINT,
    MaritalStatus      VARCHAR(1),
    Age                SMALLINT,
    CreditRating       SMALLINT,
    OwnOrRentFlag      VARCHAR(1),
    Employer           VARCHAR(30),
    NumberCreditCards  TINYINT,
    NetWorth           BIGINT,
    MarketingNameplate VARCHAR(100)
);

CREATE TABLE StatusType (
    ST_ID   VARCHAR(4) NOT NULL,
    ST_NAME VARCHAR(10) NOT NULL
);

CREATE TABLE TaxRate (
    TX_ID   VARCHAR(4) NOT NULL,
    TX_NAME VARCHAR(50) NOT NULL,
    TX_RATE DECIMAL(6,5) NOT NULL
);

CREATE TABLE TradeType (
    TT_ID      VARCHAR(3) NOT NULL,
    TT_NAME    VARCHAR(12) NOT NULL,
    TT_IS_SELL TINYINT NOT NULL,
    TT_IS_MRKT TINYINT NOT NULL
);

CREATE TABLE DImessages (
    MessageDateAndTime TIMESTAMP NOT NULL,
    BatchID            INT NOT NULL,
    MessageSource      VARCHAR(30),
    MessageText        VARCHAR(50) NOT NULL,
    MessageType        VARCHAR(12) NOT NULL,
    MessageData        VARCHAR(100)
);

CREATE TABLE Audit (
    DataSet   VARCHAR(20) NOT NULL,
    BatchID   INT,
    Date      DATE,
    Attribute VARCHAR(50) NOT NULL,
    Value     BIGINT,
    DValue    DECIMAL(20,5)
);
