-- What several steps share. docs/benchmark/transformations.md gives the rules.

-- Stopping on bad input. These read the columns filename and line of the source row in scope.
-- Each calls error with all parts of its message, since calls within calls take longer to plan.

CREATE TEMPORARY MACRO reject(problem) AS error(filename, ', line ', line, ': ', problem);

CREATE TEMPORARY MACRO not_empty(value, field) AS
    coalesce(value, error(filename, ', line ', line, ': field ', field, ' is empty or missing'));

-- A value from a table that was left-joined to the source row by the key in that field.
CREATE TEMPORARY MACRO found(value, table_name, field, key) AS
    coalesce(value, error(filename, ', line ', line, ': ', table_name, ' has no row for ', field, ' ', key));

CREATE TEMPORARY MACRO missing_on(table_name, field, key, day) AS
    error(filename, ', line ', line, ': ', table_name, ' has no row for ', field, ' ', key, ' on ', day);

CREATE TEMPORARY MACRO found_on(value, table_name, field, key, day) AS
    coalesce(value, missing_on(table_name, field, key, day));

CREATE TEMPORARY MACRO found_if_given(value, table_name, field, key) AS
    CASE WHEN key IS NOT NULL THEN found(value, table_name, field, key) END;

-- A key that lookups rely on. With two rows, each lookup would double its own.
CREATE TEMPORARY MACRO repeated(file, field, key) AS
    error(file, ' has more than one row with ', field, ' ', key);

-- Dates and versions.

CREATE TEMPORARY MACRO end_of_time() AS DATE '9999-12-31';

CREATE TEMPORARY MACRO date_of(moment) AS CAST(moment AS DATE);

CREATE TEMPORARY MACRO time_of(moment) AS date_trunc('second', CAST(moment AS TIME));

CREATE TEMPORARY MACRO by_phase(historical, incremental) AS
    CASE WHEN $batch = 1 THEN historical ELSE incremental END;

-- The historical load looks a version up by its own day, and an update takes the current one.
CREATE TEMPORARY MACRO key_day(day) AS by_phase(day, end_of_time() - 1);

-- The dimensions, under the names that FOR VALID_TIME and TEMPORAL JOIN go by.
CREATE TEMPORARY VIEW Companies  AS SELECT *, EffectiveDate valid_from, EndDate valid_to FROM DimCompany;
CREATE TEMPORARY VIEW Securities AS SELECT *, EffectiveDate valid_from, EndDate valid_to FROM DimSecurity;
CREATE TEMPORARY VIEW Customers  AS SELECT *, EffectiveDate valid_from, EndDate valid_to FROM DimCustomer;
CREATE TEMPORARY VIEW Accounts   AS SELECT *, EffectiveDate valid_from, EndDate valid_to FROM DimAccount;

-- The EndDate of a current version that this batch replaces.
CREATE TEMPORARY MACRO closing_date(effective_date, table_name, key) AS
    CASE
        WHEN effective_date < $batch_date THEN $batch_date
        ELSE error(
            table_name, ' has a version of ', key, ' from ', effective_date,
            ', which is not before the batch date ', $batch_date
        )
    END;

CREATE TEMPORARY MACRO batch_date_key() AS
    coalesce(
        (SELECT max(SK_DateID) FROM DimDate WHERE DateValue = $batch_date),
        error('BatchDate.txt: DimDate has no row for ', $batch_date)
    );

-- Where the source row in scope stands among all rows of its source, which settles a tie.
CREATE TEMPORARY MACRO place_in(files) AS
    CAST(array_position(files, filename) AS BIGINT) * 10000000000 + line;

-- Quarters as consecutive numbers.
CREATE TEMPORARY MACRO quarter_number(calendar_year, calendar_quarter) AS
    CAST(calendar_year AS BIGINT) * 4 + calendar_quarter;

-- Fields of CustomerMgmt.xml: NULL means absent, which keeps the earlier value, and '' clears it.

CREATE TEMPORARY MACRO as_sent(is_present, value) AS
    CASE WHEN is_present THEN coalesce(CAST(value AS VARCHAR), '') END;

CREATE TEMPORARY MACRO filled(value) AS nullif(CAST(value AS VARCHAR), '');

CREATE TEMPORARY MACRO required(value, field) AS not_empty(filled(value), field);

-- Customers and prospects.

CREATE TEMPORARY MACRO gender(code) AS CASE WHEN upper(code) IN ('M', 'F') THEN upper(code) ELSE 'U' END;

CREATE TEMPORARY MACRO phone(country, area, local_part, extension) AS
    CASE
        WHEN country <> '' AND area <> '' THEN '+' || country || ' (' || area || ') '
        WHEN area <> '' THEN '(' || area || ') '
        ELSE ''
    END || nullif(local_part, '') || coalesce(extension, '');

-- Equal for a customer and a prospect who match. NULL if any part is, but for the second address line.
CREATE TEMPORARY MACRO match_key(last_name, first_name, line_1, line_2, postal_code) AS
    upper(
        last_name || chr(31) || first_name || chr(31) || line_1 || chr(31)
        || coalesce(line_2, '') || chr(31) || postal_code
    );

-- Companies.

-- CoNameOrCIK as a CIK, or NULL if it is a name.
CREATE TEMPORARY MACRO as_cik(company) AS
    CASE WHEN ltrim(company, '0123456789') = '' THEN TRY_CAST(company AS BIGINT) END;

CREATE TEMPORARY MACRO is_valid_rating(rating) AS
    rating IN (
        'AAA', 'AA+', 'AA', 'AA-', 'A+', 'A', 'A-', 'BBB+', 'BBB', 'BBB-',
        'BB+', 'BB', 'BB-', 'B+', 'B', 'B-', 'CCC+', 'CCC', 'CCC-', 'CC', 'C', 'D'
    );
