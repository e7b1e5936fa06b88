-- after: DimCompany

INSERT INTO DimSecurity
WITH Companies AS (
    SELECT CompanyID, min(EffectiveDate) AS FirstDay FROM DimCompany GROUP BY CompanyID
),
-- A record that is posted before its company's first version waits for it.
Records AS (
    SELECT
        s.*,
        found(c.CompanyID, 'DimCompany', 'CoNameOrCIK', s.CoNameOrCIK) AS CompanyID,
        found(st.ST_NAME, 'StatusType', 'Status', s.Status)            AS StatusName,
        greatest(date_of(s.PTS), c.FirstDay)                           AS StartsOn
    FROM SecurityFile AS s
    LEFT JOIN CompanyNames AS n ON n.CompanyName = s.CoNameOrCIK
    LEFT JOIN Companies AS c ON c.CompanyID = coalesce(n.CIK, TRY_CAST(s.CoNameOrCIK AS BIGINT))
    LEFT JOIN StatusType AS st ON st.ST_ID = s.Status
),
OwnVersions AS (
    SELECT *, coalesce(lead(StartsOn) OVER (PARTITION BY Symbol ORDER BY StartsOn), end_of_time()) AS EndsOn
    FROM Records
    WHERE row_number() OVER (PARTITION BY Symbol, StartsOn ORDER BY PTS DESC, Content DESC) = 1
),
-- Each new version of the company cuts the security's version in two.
Versions AS (
    SELECT
        s.*,
        c.SK_CompanyID,
        greatest(s.StartsOn, c.EffectiveDate) AS EffectiveDate,
        least(s.EndsOn, c.EndDate)            AS EndDate
    FROM OwnVersions AS s
    JOIN DimCompany AS c
        ON c.CompanyID = s.CompanyID AND overlap(s.StartsOn, s.EndsOn, c.EffectiveDate, c.EndDate)
)
SELECT
    surrogate_key_int64() OVER (PARTITION BY Symbol, EffectiveDate) AS SK_SecurityID,
    Symbol,
    IssueType               AS Issue,
    StatusName              AS Status,
    Name,
    ExID                    AS ExchangeID,
    SK_CompanyID,
    ShOut                   AS SharesOutstanding,
    FirstTradeDate          AS FirstTrade,
    FirstTradeExchg         AS FirstTradeOnExchange,
    Dividend,
    EndDate = end_of_time() AS IsCurrent,
    $batch                  AS BatchID,
    EffectiveDate,
    EndDate
FROM Versions;
