-- after: FactWatches
-- Each of the large tables keeps all cores busy, and one after another they share their memory.

INSERT INTO DimTrade SELECT * EXCLUDE (filename, line) FROM KeyedTrades;

-- This file has one row for each trade, so the alerts can read the table in its place.
CREATE TEMPORARY VIEW TradeRecords AS
SELECT TradeID AS T_ID, Quantity AS T_QTY, TradePrice AS T_TRADE_PRICE, Fee AS T_CHRG, Commission AS T_COMM
FROM DimTrade;
