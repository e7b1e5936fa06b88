INSERT INTO DImessages
SELECT now(), latest_batch(), MessageSource, MessageText, 'Visibility_2', Figure FROM RowCounts;
