-- The rows of CustomerMgmt.xml: its actions.
-- A plain query would first look through the files for notices, on one thread.
CREATE OR REPLACE TEMPORARY TABLE Counted AS
SELECT count(*) FROM read_xml($paths, record => 'Action', columns => 'ActionNumber BIGINT ORDINAL PATH .');

FROM Counted;
