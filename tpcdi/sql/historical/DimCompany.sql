CREATE TEMPORARY TABLE CompanyRecords AS
SELECT *, date_of(PTS) AS PostedOn, place_in($FINWIRE) AS Place FROM CompanyFile;

-- A day's last record makes a version, unless it only repeats the one before.
APPLY CHANGES INTO temp.CompanyVersions FROM CompanyRecords
KEYS (CIK) SEQUENCE BY PostedOn, PTS, Place TRACK HISTORY ON Content;

INSERT INTO DimCompany
SELECT
    sk, CIK,
    found(ST_NAME, 'StatusType', 'Status', Status),
    CompanyName,
    found(IN_NAME, 'Industry', 'IndustryID', IndustryID),
    CASE WHEN is_valid_rating(SPrating) THEN SPrating END,
    CASE WHEN is_valid_rating(SPrating) THEN NOT (SPrating LIKE 'A%' OR SPrating LIKE 'BBB%') END
        AS isLowGrade,
    CEOname, AddrLine1, AddrLine2, PostalCode, City, StateProvince, Country, Description, FoundingDate,
    is_current, $batch, valid_from, valid_to
FROM CompanyVersions
LEFT JOIN StatusType ON ST_ID = Status
LEFT JOIN Industry ON IN_ID = IndustryID;

-- The company that a SEC or FIN record means by a name, from each day on: one that bears it then, or ever.
CREATE TEMPORARY TABLE CompanyNames AS
SELECT
    Name AS CompanyName,
    Since,
    coalesce(min(CompanyID) FILTER (WHERE EffectiveDate <= Since AND Since < EndDate), min(CompanyID)) AS CIK
FROM (SELECT DISTINCT Name, unnest([DATE '0001-01-01', EffectiveDate, EndDate]) AS Since FROM DimCompany)
JOIN DimCompany USING (Name)
GROUP BY Name, Since;

INSERT INTO DImessages
SELECT
    now(), $batch, 'DimCompany', 'Invalid SPRating', 'Alert',
    concat('CO_ID = ', CIK, ', CO_SP_RATE = ', SPrating)
FROM CompanyRecords
WHERE is_valid_rating(SPrating) IS NOT TRUE;
