INSERT INTO StatusType SELECT * FROM StatusTypeFile;
