INSERT INTO StatusType SELECT * FROM StatusTypeFile;

SELECT repeated('StatusType.txt', 'ST_ID', ST_ID) FROM StatusType GROUP BY ST_ID HAVING count(*) > 1;
