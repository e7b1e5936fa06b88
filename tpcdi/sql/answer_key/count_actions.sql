-- The rows of CustomerMgmt.xml: its actions.
SELECT count(*) FROM read_xml($paths, record => 'Action', columns => 'ActionNumber BIGINT ORDINAL PATH .');
