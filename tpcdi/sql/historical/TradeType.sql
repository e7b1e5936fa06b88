INSERT INTO TradeType SELECT * FROM TradeTypeFile;
