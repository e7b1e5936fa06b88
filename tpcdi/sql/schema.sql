-- The warehouse. docs/warehouse.md gives each table's grain and keys.

CREATE TABLE DimAccount (
    SK_AccountID  BIGINT NOT NULL,
    AccountID     BIGINT NOT NULL,
    SK_BrokerID   BIGINT NOT NULL,
    SK_CustomerID BIGINT NOT NULL,
    Status        VARCHAR NOT NULL,
    AccountDesc   VARCHAR,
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
    FirstName     VARCHAR NOT NULL,
    LastName      VARCHAR NOT NULL,
    MiddleInitial VARCHAR,
    Branch        VARCHAR,
    Office        VARCHAR,
    Phone         VARCHAR,
    IsCurrent     BOOLEAN NOT NULL,
    BatchID       INT NOT NULL,
    EffectiveDate DATE NOT NULL,
    EndDate       DATE NOT NULL
);

CREATE TABLE DimCompany (
    SK_CompanyID  BIGINT NOT NULL,
    CompanyID     BIGINT NOT NULL,
    Status        VARCHAR NOT NULL,
    Name          VARCHAR NOT NULL,
    Industry      VARCHAR NOT NULL,
    SPrating      VARCHAR,
    isLowGrade    BOOLEAN,
    CEO           VARCHAR NOT NULL,
    AddressLine1  VARCHAR,
    AddressLine2  VARCHAR,
    PostalCode    VARCHAR NOT NULL,
    City          VARCHAR NOT NULL,
    StateProv     VARCHAR NOT NULL,
    Country       VARCHAR,
    Description   VARCHAR NOT NULL,
    FoundingDate  DATE,
    IsCurrent     BOOLEAN NOT NULL,
    BatchID       INT NOT NULL,
    EffectiveDate DATE NOT NULL,
    EndDate       DATE NOT NULL
);

CREATE TABLE DimCustomer (
    SK_CustomerID       BIGINT NOT NULL,
    CustomerID          BIGINT NOT NULL,
    TaxID               VARCHAR NOT NULL,
    Status              VARCHAR NOT NULL,
    LastName            VARCHAR NOT NULL,
    FirstName           VARCHAR NOT NULL,
    MiddleInitial       VARCHAR,
    Gender              VARCHAR,
    Tier                TINYINT,
    DOB                 DATE NOT NULL,
    AddressLine1        VARCHAR NOT NULL,
    AddressLine2        VARCHAR,
    PostalCode          VARCHAR NOT NULL,
    City                VARCHAR NOT NULL,
    StateProv           VARCHAR NOT NULL,
    Country             VARCHAR,
    Phone1              VARCHAR,
    Phone2              VARCHAR,
    Phone3              VARCHAR,
    Email1              VARCHAR,
    Email2              VARCHAR,
    NationalTaxRateDesc VARCHAR,
    NationalTaxRate     DECIMAL(6,5),
    LocalTaxRateDesc    VARCHAR,
    LocalTaxRate        DECIMAL(6,5),
    AgencyID            VARCHAR,
    CreditRating        INT,
    NetWorth            BIGINT,
    MarketingNameplate  VARCHAR,
    IsCurrent           BOOLEAN NOT NULL,
    BatchID             INT NOT NULL,
    EffectiveDate       DATE NOT NULL,
    EndDate             DATE NOT NULL
);

CREATE TABLE DimDate (
    SK_DateID         BIGINT NOT NULL,
    DateValue         DATE NOT NULL,
    DateDesc          VARCHAR NOT NULL,
    CalendarYearID    SMALLINT NOT NULL,
    CalendarYearDesc  VARCHAR NOT NULL,
    CalendarQtrID     INT NOT NULL,
    CalendarQtrDesc   VARCHAR NOT NULL,
    CalendarMonthID   INT NOT NULL,
    CalendarMonthDesc VARCHAR NOT NULL,
    CalendarWeekID    INT NOT NULL,
    CalendarWeekDesc  VARCHAR NOT NULL,
    DayOfWeekNum      TINYINT NOT NULL,
    DayOfWeekDesc     VARCHAR NOT NULL,
    FiscalYearID      SMALLINT NOT NULL,
    FiscalYearDesc    VARCHAR NOT NULL,
    FiscalQtrID       INT NOT NULL,
    FiscalQtrDesc     VARCHAR NOT NULL,
    HolidayFlag       BOOLEAN
);

CREATE TABLE DimSecurity (
    SK_SecurityID        BIGINT NOT NULL,
    Symbol               VARCHAR NOT NULL,
    Issue                VARCHAR NOT NULL,
    Status               VARCHAR NOT NULL,
    Name                 VARCHAR NOT NULL,
    ExchangeID           VARCHAR NOT NULL,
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
    HourDesc        VARCHAR NOT NULL,
    MinuteID        TINYINT NOT NULL,
    MinuteDesc      VARCHAR NOT NULL,
    SecondID        TINYINT NOT NULL,
    SecondDesc      VARCHAR NOT NULL,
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
    Status          VARCHAR NOT NULL,
    Type            VARCHAR NOT NULL,
    CashFlag        BOOLEAN NOT NULL,
    SK_SecurityID   BIGINT NOT NULL,
    SK_CompanyID    BIGINT NOT NULL,
    Quantity        INT NOT NULL,
    BidPrice        DECIMAL(8,2) NOT NULL,
    SK_CustomerID   BIGINT NOT NULL,
    SK_AccountID    BIGINT NOT NULL,
    ExecutedBy      VARCHAR NOT NULL,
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
    IN_ID    VARCHAR NOT NULL,
    IN_NAME  VARCHAR NOT NULL,
    IN_SC_ID VARCHAR NOT NULL
);

CREATE TABLE Prospect (
    AgencyID           VARCHAR NOT NULL,
    SK_RecordDateID    BIGINT NOT NULL,
    SK_UpdateDateID    BIGINT NOT NULL,
    BatchID            INT NOT NULL,
    IsCustomer         BOOLEAN NOT NULL,
    LastName           VARCHAR NOT NULL,
    FirstName          VARCHAR NOT NULL,
    MiddleInitial      VARCHAR,
    Gender             VARCHAR,
    AddressLine1       VARCHAR,
    AddressLine2       VARCHAR,
    PostalCode         VARCHAR,
    City               VARCHAR NOT NULL,
    State              VARCHAR NOT NULL,
    Country            VARCHAR,
    Phone              VARCHAR,
    Income             INT,
    NumberCars         TINYINT,
    NumberChildren     TINYINT,
    MaritalStatus      VARCHAR,
    Age                SMALLINT,
    CreditRating       SMALLINT,
    OwnOrRentFlag      VARCHAR,
    Employer           VARCHAR,
    NumberCreditCards  TINYINT,
    NetWorth           BIGINT,
    MarketingNameplate VARCHAR
);

CREATE TABLE StatusType (
    ST_ID   VARCHAR NOT NULL,
    ST_NAME VARCHAR NOT NULL
);

CREATE TABLE TaxRate (
    TX_ID   VARCHAR NOT NULL,
    TX_NAME VARCHAR NOT NULL,
    TX_RATE DECIMAL(6,5) NOT NULL
);

CREATE TABLE TradeType (
    TT_ID      VARCHAR NOT NULL,
    TT_NAME    VARCHAR NOT NULL,
    TT_IS_SELL TINYINT NOT NULL,
    TT_IS_MRKT TINYINT NOT NULL
);

CREATE TABLE DImessages (
    MessageDateAndTime TIMESTAMP NOT NULL,
    BatchID            INT NOT NULL,
    MessageSource      VARCHAR,
    MessageText        VARCHAR NOT NULL,
    MessageType        VARCHAR NOT NULL,
    MessageData        VARCHAR
);

CREATE TABLE Audit (
    DataSet   VARCHAR NOT NULL,
    BatchID   INT,
    Date      DATE,
    Attribute VARCHAR NOT NULL,
    Value     BIGINT,
    DValue    DECIMAL(20,5)
);
