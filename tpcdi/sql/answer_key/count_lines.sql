-- The rows of one source: its lines that are not blank.
SELECT count(*) FROM read_fixed_width($paths, columns => 'Start VARCHAR POSITION(1:1)');
