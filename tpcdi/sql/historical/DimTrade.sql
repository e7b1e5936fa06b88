-- after: FactCashBalances
-- The large tables run two at a time: one fills the gaps that the other leaves, and more would only take memory.

INSERT INTO DimTrade SELECT * EXCLUDE (filename, line) FROM KeyedTrades;

-- This file has one row for each trade, so the alerts can read the table in its place.
CREATE TEMPORARY VIEW TradeRecords AS
SELECT TradeID AS T_ID, Quantity AS T_QTY, TradePrice AS T_TRADE_PRICE, Fee AS T_CHRG, Commission AS T_COMM
FROM DimTrade;
