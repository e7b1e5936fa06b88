-- The rows of CustomerMgmt.xml: its actions.
INSERT INTO SourceTotals (BatchID, Measure, Content, Records)
SELECT $batch, 'Source rows', $source, count(*)
FROM read_xml($paths, record => 'Action', columns => 'ActionNumber BIGINT ORDINAL PATH .');
