-- The files that only an update has. Each parameter is the list of a source's files.

-- The format also allows the flag D, for which no rule exists.
CREATE OR REPLACE TEMPORARY MACRO cdc_columns() AS
    $$CDC_FLAG ENUM('I', 'U') NOT NULL, CDC_DSN BIGINT NOT NULL,$$;
CREATE OR REPLACE TEMPORARY MACRO watch_order() AS CDC_DSN;

CREATE OR REPLACE TEMPORARY VIEW AccountFile AS
SELECT * FROM read_csv(
    $Account, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        CA_ID     BIGINT NOT NULL,
        CA_B_ID   BIGINT NOT NULL,
        CA_C_ID   BIGINT NOT NULL,
        CA_NAME   VARCHAR(50),
        CA_TAX_ST TINYINT,
        CA_ST_ID  VARCHAR NOT NULL'
);

CREATE OR REPLACE TEMPORARY VIEW CustomerFile AS
SELECT * FROM read_csv(
    $Customer, delim => '|', quote => '', auto_detect => false, header => false,
    filename => true, line => true,
    columns => cdc_columns() || '
        C_ID         BIGINT NOT NULL,
        C_TAX_ID     VARCHAR(20) NOT NULL,
        C_ST_ID      VARCHAR NOT NULL,
        C_L_NAME     VARCHAR(30) NOT NULL,
        C_F_NAME     VARCHAR(30) NOT NULL,
        C_M_NAME     VARCHAR(1),
        C_GNDR       VARCHAR,
        C_TIER       TINYINT,
        C_DOB        DATE NOT NULL,
        C_ADLINE1    VARCHAR(80) NOT NULL,
        C_ADLINE2    VARCHAR(80),
        C_ZIPCODE    VARCHAR(12) NOT NULL,
        C_CITY       VARCHAR(25) NOT NULL,
        C_STATE_PROV VARCHAR(20) NOT NULL,
        C_CTRY       VARCHAR(24),
        C_CTRY_1 VARCHAR, C_AREA_1 VARCHAR, C_LOCAL_1 VARCHAR, C_EXT_1 VARCHAR,
        C_CTRY_2 VARCHAR, C_AREA_2 VARCHAR, C_LOCAL_2 VARCHAR, C_EXT_2 VARCHAR,
        C_CTRY_3 VARCHAR, C_AREA_3 VARCHAR, C_LOCAL_3 VARCHAR, C_EXT_3 VARCHAR,
        C_EMAIL_1    VARCHAR(50),
        C_EMAIL_2    VARCHAR(50),
        C_LCL_TX_ID  VARCHAR,
        C_NAT_TX_ID  VARCHAR'
);
