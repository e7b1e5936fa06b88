INSERT INTO DImessages
SELECT
    now(), $batch, 'DimTrade', 'Invalid trade commission', 'Alert',
    concat('T_ID = ', T_ID, ', T_COMM = ', T_COMM)
FROM TradeRecords
WHERE T_COMM > T_TRADE_PRICE * T_QTY
UNION ALL
SELECT
    now(), $batch, 'DimTrade', 'Invalid trade fee', 'Alert',
    concat('T_ID = ', T_ID, ', T_CHRG = ', T_CHRG)
FROM TradeRecords
WHERE T_CHRG > T_TRADE_PRICE * T_QTY;
