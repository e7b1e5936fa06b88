CREATE TEMPORARY TABLE CompanyRecords AS
SELECT *, date_of(PTS) AS PostedOn FROM CompanyFile;

INSERT INTO DimCompany
WITH LastOfDay AS (
    SELECT *
    FROM CompanyRecords
    WHERE row_number() OVER (PARTITION BY CIK, PostedOn ORDER BY PTS DESC, place_in($FINWIRE) DESC) = 1
),
-- A window in the select list sees only the rows that WHERE keeps, so a repeat ends no version.
Versions AS (
    SELECT *, lead(PostedOn) OVER (PARTITION BY CIK ORDER BY PostedOn) AS ReplacedOn
    FROM LastOfDay
    WHERE Content IS DISTINCT FROM lag(Content) OVER (PARTITION BY CIK ORDER BY PostedOn)
)
SELECT
    surrogate_key_int64() OVER (PARTITION BY CIK, PostedOn)  AS SK_CompanyID,
    CIK                                                      AS CompanyID,
    found(ST_NAME, 'StatusType', 'Status', Status)           AS Status,
    CompanyName                                              AS Name,
    found(IN_NAME, 'Industry', 'IndustryID', IndustryID)     AS Industry,
    CASE WHEN is_valid_rating(SPrating) THEN SPrating END    AS SPrating,
    CASE
        WHEN is_valid_rating(SPrating) THEN NOT (SPrating LIKE 'A%' OR SPrating LIKE 'BBB%')
    END                                                      AS isLowGrade,
    CEOname                                                  AS CEO,
    AddrLine1                                                AS AddressLine1,
    AddrLine2                                                AS AddressLine2,
    PostalCode,
    City,
    StateProvince                                            AS StateProv,
    Country,
    Description,
    FoundingDate,
    ReplacedOn IS NULL                                       AS IsCurrent,
    $batch                                                   AS BatchID,
    PostedOn                                                 AS EffectiveDate,
    coalesce(ReplacedOn, end_of_time())                      AS EndDate
FROM Versions
LEFT JOIN StatusType ON ST_ID = Status
LEFT JOIN Industry ON IN_ID = IndustryID;

-- The company that a name in a SEC or FIN record means on each day: one that bears it then, or else ever.
CREATE TEMPORARY TABLE CompanyNames AS
WITH Turns AS (
    SELECT DISTINCT Name, unnest([DATE '0001-01-01', EffectiveDate, EndDate]) AS Since FROM DimCompany
)
SELECT
    c.Name AS CompanyName,
    Since,
    lead(Since, 1, end_of_time()) OVER (PARTITION BY c.Name ORDER BY Since)                         AS Until,
    coalesce(min(CompanyID) FILTER (WHERE in_force(EffectiveDate, EndDate, Since)), min(CompanyID)) AS CIK
FROM Turns AS t
JOIN DimCompany AS c ON c.Name = t.Name
GROUP BY c.Name, Since;

INSERT INTO DImessages
SELECT
    now(), $batch, 'DimCompany', 'Invalid SPRating', 'Alert',
    concat('CO_ID = ', CIK, ', CO_SP_RATE = ', SPrating)
FROM CompanyRecords
WHERE is_valid_rating(SPrating) IS NOT TRUE;
