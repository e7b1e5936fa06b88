INSERT INTO TaxRate SELECT * FROM TaxRateFile;

SELECT repeated('TaxRate.txt', 'TX_ID', TX_ID) FROM TaxRate GROUP BY TX_ID HAVING count(*) > 1;
