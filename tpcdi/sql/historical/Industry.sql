INSERT INTO Industry SELECT * FROM IndustryFile;

SELECT repeated('Industry.txt', 'IN_ID', IN_ID) FROM Industry GROUP BY IN_ID HAVING count(*) > 1;
