-- The rows of one source: its lines that are not blank.
-- A plain query would first look through the files for notices, on one thread.
CREATE OR REPLACE TEMPORARY TABLE Counted AS
SELECT count(*) FROM read_fixed_width($paths, columns => 'Start VARCHAR POSITION(1:1)');

FROM Counted;
