CREATE TEMPORARY TABLE TradeRecords AS SELECT *, place_in($Trade) AS Place FROM TradeFile;

-- Each trade's last row. Only one with an I row has a time of creation.
CREATE TEMPORARY VIEW Trades AS
SELECT *, date_of(CreatedAt) AS FirstDay
FROM TradeRecords
JOIN (
    SELECT
        T_ID,
        min(T_DTS) FILTER (WHERE CDC_FLAG = 'I')              AS CreatedAt,
        max(T_DTS) FILTER (WHERE T_ST_ID IN ('CMPT', 'CNCL')) AS ClosedAt
    FROM TradeRecords
    GROUP BY T_ID
) USING (T_ID)
WHERE row_number() OVER (PARTITION BY T_ID ORDER BY CDC_DSN DESC, Place DESC) = 1;
