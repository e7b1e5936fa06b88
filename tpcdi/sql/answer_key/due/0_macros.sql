-- The files of this folder say a second time what each table should hold, as a view Due<Table> with business
-- keys in place of surrogate ones. They share only the readers with the pipeline, and see all batches at
-- once: the views of the historical load, and a table Later<Source> with the rows of all updates.

CREATE TEMPORARY MACRO day_of(moment) AS CAST(moment AS DATE);

CREATE TEMPORARY MACRO date_key(moment) AS year(moment) * 10000 + month(moment) * 100 + day(moment);

CREATE TEMPORARY MACRO time_key(moment) AS
    date_part('hour', moment) * 10000 + date_part('minute', moment) * 100
    + CAST(floor(date_part('second', moment)) AS INT);

CREATE TEMPORARY MACRO status_name(code) AS (SELECT min(ST_NAME) FROM StatusTypeFile WHERE ST_ID = code);

-- Of a group of changes in which NULL leaves a field alone and '' clears it.
CREATE TEMPORARY MACRO last_sent(field) AS nullif(max_by(field, Turn) FILTER (WHERE field IS NOT NULL), '');

CREATE TEMPORARY MACRO sent(is_present, value) AS CASE WHEN is_present THEN concat(value) END;

CREATE TEMPORARY MACRO person(last_name, first_name, line_1, line_2, postal_code) AS
    CASE WHEN last_name || first_name || line_1 || postal_code IS NOT NULL THEN
        fingerprint(upper(last_name), upper(first_name), upper(line_1), upper(line_2), upper(postal_code))
    END;

CREATE TEMPORARY TABLE Actions AS
SELECT
    *,
    day_of(ActionTS) AS Day,
    row_number() OVER (
        ORDER BY ActionTS, array_position($CustomerMgmt, filename), ActionNumber, AccountNumber
    ) AS Turn
FROM CustomerMgmtFile;
