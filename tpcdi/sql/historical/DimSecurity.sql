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
    LEFT JOIN CompanyNames AS n ON n.CompanyName = s.CoNameOrCIK AND in_force(Since, Until, date_of(s.PTS))
    LEFT JOIN Companies AS c ON c.CompanyID = coalesce(as_cik(s.CoNameOrCIK), n.CIK)
    LEFT JOIN StatusType AS st ON st.ST_ID = s.Status
),
-- A record holds until a later one takes effect. If that is no later than itself, it never does.
OwnVersions AS (
    SELECT *, coalesce(min(StartsOn) OVER Later, end_of_time()) AS EndsOn
    FROM Records
    WINDOW Later AS (
        PARTITION BY Symbol ORDER BY PTS, place_in($FINWIRE) ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
    )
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
    WHERE s.StartsOn < s.EndsOn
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
