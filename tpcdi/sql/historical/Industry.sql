INSERT INTO Industry SELECT * FROM IndustryFile;
