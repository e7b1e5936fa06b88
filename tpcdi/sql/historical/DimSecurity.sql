-- A record from before its company's first version waits for it, and is void if a later one overtakes it.
APPLY CHANGES INTO temp.SecurityVersions FROM (
    SELECT
        s.*,
        found(c.CompanyID, 'DimCompany', 'CoNameOrCIK', CoNameOrCIK) AS CompanyID,
        found(ST_NAME, 'StatusType', 'Status', Status)               AS StatusName,
        greatest(date_of(PTS), c.FirstDay)                           AS StartsOn,
        place_in($FINWIRE)                                           AS Place
    FROM SecurityFile AS s
    ASOF LEFT JOIN CompanyNames AS n ON n.CompanyName = CoNameOrCIK AND date_of(PTS) >= n.Since
    LEFT JOIN (SELECT CompanyID, min(EffectiveDate) AS FirstDay FROM DimCompany GROUP BY CompanyID) AS c
        ON c.CompanyID = coalesce(as_cik(CoNameOrCIK), n.CIK)
    LEFT JOIN StatusType ON ST_ID = Status
    QUALIFY StartsOn = min(StartsOn) OVER (PARTITION BY Symbol ORDER BY PTS DESC, Place DESC)
)
KEYS (Symbol) SEQUENCE BY StartsOn, PTS, Place TRACK HISTORY ON StartsOn;

-- Each new version of the company cuts the security's version in two.
INSERT INTO DimSecurity
SELECT
    surrogate_key_int64() OVER (PARTITION BY Symbol, valid_from),
    Symbol, IssueType, StatusName, s.Name, ExID, SK_CompanyID,
    ShOut, FirstTradeDate, FirstTradeExchg, Dividend,
    is_current, $batch, valid_from, valid_to
FROM SecurityVersions AS s
TEMPORAL JOIN Companies USING (CompanyID);
