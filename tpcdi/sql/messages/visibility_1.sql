-- One statement, so that its rows share one snapshot and one timestamp.
INSERT INTO DImessages
SELECT now(), latest_batch(), MessageSource, MessageText, 'Visibility_1', Figure
FROM (SELECT * FROM RowCounts UNION ALL SELECT * FROM JoinedCounts);
