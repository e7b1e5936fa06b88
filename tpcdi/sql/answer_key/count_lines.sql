-- The rows of one source: its lines that are not blank.
INSERT INTO SourceTotals (BatchID, Measure, Content, Records)
SELECT $batch, 'Source rows', $source, count(*)
FROM read_fixed_width($paths, columns => 'Start VARCHAR POSITION(1:1)');
