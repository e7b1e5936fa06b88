INSERT INTO TradeType SELECT * FROM TradeTypeFile;

SELECT repeated('TradeType.txt', 'TT_ID', TT_ID) FROM TradeType GROUP BY TT_ID HAVING count(*) > 1;
