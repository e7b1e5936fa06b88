CREATE TEMPORARY MACRO turn_in_finwire() AS
    row_number() OVER (ORDER BY PTS, array_position($FINWIRE, filename), line);

CREATE TEMPORARY TABLE CompanyLines AS
SELECT
    *,
    day_of(PTS)                                                                    AS Day,
    turn_in_finwire()                                                              AS Turn,
    coalesce(regexp_like(SPrating, '^(AAA|CC|C|D|(AA?|B{1,3}|CCC)[+-]?)$'), false) AS IsRated
FROM CompanyFile;

CREATE TEMPORARY TABLE DueDimCompany AS
WITH Days AS (
    FROM CompanyLines WHERE Turn IN (SELECT max(Turn) FROM CompanyLines GROUP BY CIK, Day)
)
SELECT
    CIK                                                         AS CompanyID,
    Day                                                         AS EffectiveDate,
    lead(Day, 1, DATE '9999-12-31') OVER History                AS EndDate,
    status_name(Status)                                         AS Status,
    CompanyName                                                 AS Name,
    (SELECT IN_NAME FROM IndustryFile WHERE IN_ID = IndustryID) AS Industry,
    CASE WHEN IsRated THEN SPrating END                         AS SPrating,
    CEOname                                                     AS CEO,
    AddrLine1                                                   AS AddressLine1,
    AddrLine2                                                   AS AddressLine2,
    StateProvince                                               AS StateProv,
    PostalCode, City, Country, Description, FoundingDate
FROM (FROM Days QUALIFY Content IS DISTINCT FROM lag(Content) OVER (PARTITION BY CIK ORDER BY Day))
WINDOW History AS (PARTITION BY CIK ORDER BY Day);

CREATE TEMPORARY MACRO company_meant(reference, on_day) AS
    CASE WHEN regexp_like(reference, '^[0-9]+$') THEN TRY_CAST(reference AS BIGINT) ELSE (
        SELECT coalesce(
            min(CompanyID) FILTER (WHERE on_day >= EffectiveDate AND on_day < EndDate), min(CompanyID)
        )
        FROM DueDimCompany AS named
        WHERE named.Name = reference
    ) END;

CREATE TEMPORARY VIEW DueFinancial AS
SELECT
    c.CompanyID,
    Year                  AS FI_YEAR,
    CAST(Quarter AS INT)  AS FI_QTR,
    c.EffectiveDate       AS CompanySince,
    QtrStartDate          AS FI_QTR_START_DATE,
    Revenue               AS FI_REVENUE,
    Earnings              AS FI_NET_EARN,
    EPS                   AS FI_BASIC_EPS,
    DilutedEPS            AS FI_DILUT_EPS,
    Margin                AS FI_MARGIN,
    Inventory             AS FI_INVENTORY,
    Assets                AS FI_ASSETS,
    Liabilities           AS FI_LIABILITY,
    ShOut                 AS FI_OUT_BASIC,
    DilutedShOut          AS FI_OUT_DILUT
FROM (SELECT *, company_meant(CoNameOrCIK, day_of(PTS)) AS CIK FROM FinancialFile) AS f
JOIN DueDimCompany AS c ON c.CompanyID = f.CIK AND day_of(PTS) >= c.EffectiveDate AND day_of(PTS) < c.EndDate;

CREATE TEMPORARY TABLE SecurityLines AS
SELECT *, greatest(day_of(PTS), (SELECT min(EffectiveDate) FROM DueDimCompany WHERE CompanyID = CIK)) AS Day
FROM (SELECT *, turn_in_finwire() AS Turn, company_meant(CoNameOrCIK, day_of(PTS)) AS CIK FROM SecurityFile);

-- A day starts a version if the record then in force is new, or its company has a new version.
CREATE TEMPORARY VIEW DueDimSecurity AS
WITH Days AS (
    SELECT Symbol, Day FROM SecurityLines
    UNION
    SELECT Symbol, EffectiveDate FROM SecurityLines JOIN DueDimCompany ON CompanyID = CIK
),
InForce AS (
    SELECT d.Day AS EffectiveDate, max(s.Turn) AS Turn
    FROM Days AS d
    JOIN SecurityLines AS s ON s.Symbol = d.Symbol AND s.Day <= d.Day
    GROUP BY d.Symbol, d.Day
)
SELECT
    Symbol, f.EffectiveDate, Name, Dividend,
    CIK                 AS CompanyID,
    IssueType           AS Issue,
    status_name(Status) AS Status,
    ExID                AS ExchangeID,
    ShOut               AS SharesOutstanding,
    FirstTradeDate      AS FirstTrade,
    FirstTradeExchg     AS FirstTradeOnExchange
FROM InForce AS f
JOIN SecurityLines AS s ON s.Turn = f.Turn
WHERE f.EffectiveDate = s.Day
    OR (CIK, f.EffectiveDate) IN (SELECT CompanyID, EffectiveDate FROM DueDimCompany);
