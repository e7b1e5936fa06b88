-- Each trade, with its times from TradeHistory.txt. A market order is created when it is submitted.
CREATE TEMPORARY VIEW Trades AS
SELECT
    t.*,
    coalesce(greatest(PendingAt, CASE WHEN T_TT_ID IN ('TMB', 'TMS') THEN SubmittedAt END), FirstAt)
        AS CreatedAt,
    ClosedAt,
    found(date_of(FirstAt), 'TradeHistory.txt', 'T_ID', T_ID) AS FirstDay
FROM TradeFile AS t
LEFT JOIN (
    SELECT
        TH_T_ID,
        min(TH_DTS)                                             AS FirstAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID = 'PNDG')            AS PendingAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID = 'SBMT')            AS SubmittedAt,
        max(TH_DTS) FILTER (WHERE TH_ST_ID IN ('CMPT', 'CNCL')) AS ClosedAt
    FROM TradeHistoryFile
    GROUP BY TH_T_ID
) ON TH_T_ID = T_ID;
