//! A scan that rules out rows early, or reads columns from memory, gives what a temporary copy of its table does.

use libtest_mimic::Trial;
use tpcdi_engine::Database;

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_reading_gives_the_same_rows,
        nothing_fails_for_a_row_that_the_query_never_has,
        a_key_stays_unread_only_where_that_changes_nothing
    ]
}

/// Several row groups, and columns of each width in which they are kept.
const TABLES: &str = "
    CREATE TABLE t AS SELECT
        value AS id,
        CAST(nullif(value % 255, 9) - 127 AS TINYINT) AS tiny,
        CAST(nullif(value * 31 % 256, 300) AS SMALLINT) AS byte,
        CAST(nullif(value * 7919 % 65536, 11) - 40000 AS INT) AS short,
        (value % 97 - 48) * 190000000000000000 AS wide,
        CAST((nullif(value % 1000, 34) - 500) * 0.25 AS DECIMAL(8,2)) AS price,
        DATE '2020-01-01' + CAST(value / 1000 AS INT) AS day,
        CASE WHEN value % 3 > 0 THEN 'a name of some length ' || (value % 50) END AS name,
        CASE WHEN value % 5 > 0 THEN CAST(value AS VARCHAR) ELSE 'none' END AS code,
        CAST(value % 9 AS DOUBLE) AS ratio,
        CAST(NULL AS INT) AS nothing
    FROM range(280000);
    DELETE FROM t WHERE id % 17 = 0 OR id BETWEEN 131000 AND 131100;
    ALTER TABLE t ADD COLUMN later INT;
    INSERT INTO t (id, tiny, name, later) VALUES (-1, 5, '', 1);
    CREATE TABLE keys AS SELECT nullif(value * 997, 0) AS id, 'a name of some length ' || nullif(value, 3) AS name FROM range(8);
    CREATE TEMPORARY TABLE copy AS FROM t";

const SOURCES: [&str; 18] = [
    "$T",
    "$T WHERE tiny = 5",
    "$T WHERE tiny IS NULL OR tiny < -120",
    "$T WHERE byte = 255 AND short BETWEEN -40000 AND -30000",
    "$T WHERE short IS NULL",
    "$T WHERE wide < -9000000000000000000 AND ratio = 2",
    "$T WHERE price IN (-125, 0.25) AND day > '2020-06-01'",
    "$T WHERE name IS NULL AND id % 100 = 1",
    "$T WHERE coalesce(name, '') = ''",
    "$T WHERE name LIKE '%h 7' AND tiny < byte - 200",
    // Each fails for some value that the column's range has, or that only other rows have.
    "$T WHERE 1000 / (tiny + 118) > 100",
    "$T WHERE CASE WHEN code <> 'none' THEN CAST(code AS INT) END < 100",
    "$T WHERE later = 1 OR nothing = 1",
    "$T SEMI JOIN keys USING (id)",
    "$T SEMI JOIN keys USING (name)",
    "$T SEMI JOIN keys ON upper(keys.name) = upper($T.name)",
    "$T SEMI JOIN keys ON keys.name IS NOT DISTINCT FROM $T.name",
    "$T SEMI JOIN (SELECT id * 1000000000000 - 9120997000000000000 AS wide FROM keys UNION ALL SELECT 0) USING (wide)",
];

fn each_reading_gives_the_same_rows() {
    let database = Database::temporary().unwrap();
    let connection = database.connect();
    connection.execute(TABLES).unwrap();
    let digest = |source: &str, table: &str| {
        let all = "concat(id, tiny, byte, short, wide, price, day, coalesce(name, '?'), code, ratio, nothing, later)";
        let source = source.replace("$T", table);
        rows(
            &connection,
            &format!(
                "SELECT count(*), min(md5(row)), sum(length(row)) FROM (SELECT {all} AS row FROM {source})"
            ),
        )
    };
    for source in SOURCES {
        let expected = digest(source, "copy");
        assert!(!expected[0].starts_with("0 "), "{source}");
        // `ERASE` empties the cache. The first scan then decodes, the second keeps, and the third finds all in memory.
        connection
            .execute("CREATE OR REPLACE TABLE other AS SELECT 1 AS n; ERASE FROM other WHERE n = 1")
            .unwrap();
        for _ in 0..3 {
            assert_eq!(digest(source, "t"), expected, "{source}");
        }
    }
}

fn nothing_fails_for_a_row_that_the_query_never_has() {
    let connection = Database::temporary().unwrap().connect();
    let tables = "CREATE TABLE item AS SELECT value AS id FROM range(1000);
        CREATE TABLE price AS SELECT value AS id, 1 + value % 7 AS qty FROM range(300000);
        CREATE TABLE few AS FROM (VALUES (0), (2)) AS v (n);
        CREATE TABLE coded AS SELECT value AS id, value % 1000 AS k, CASE WHEN value % 2 = 0 THEN '0' ELSE 'n/a' END AS code FROM range(300000);
        CREATE TABLE even AS SELECT 2 * value AS id FROM range(150000);
        CREATE TABLE booking AS SELECT CASE WHEN value < 131072 THEN value % 100 ELSE value % 4 END AS id,
            CAST(value < 131072 AS INT) AS amount
        FROM range(262144)";
    connection.execute(tables).unwrap();
    for (query, expected) in [
        (
            "SELECT sum(share) FROM (SELECT id, 12 / coalesce(qty, 0) AS share FROM item LEFT JOIN price USING (id)) JOIN few ON n = id",
            "16",
        ),
        (
            "SELECT count(*) FROM coded JOIN even USING (id) SEMI JOIN few ON k = n AND CAST(code AS INT) <= n",
            "600",
        ),
        (
            "SELECT count(*) FROM coded JOIN few ON id = n AND CAST(code AS BIGINT) IS NOT DISTINCT FROM n",
            "1",
        ),
        // The first row group is worth sifting, and the second is not.
        (
            "SELECT sum(share) FROM (SELECT id, 2000 / sum(amount) AS share FROM booking GROUP BY id) JOIN (FROM few UNION ALL SELECT 3) ON n = id",
            "3",
        ),
    ] {
        assert_eq!(rows(&connection, query), [expected], "{query}");
    }
}

/// The second row group has a value in a gap of `days`, and the third a NULL and a value past the end of `shops`.
fn a_key_stays_unread_only_where_that_changes_nothing() {
    let connection = Database::temporary().unwrap().connect();
    let tables = "CREATE TABLE t AS SELECT
            value AS id,
            CASE value WHEN 270000 THEN NULL WHEN 270001 THEN 200 ELSE 63 + value % 130 END AS shop,
            CASE value WHEN 140000 THEN 150 ELSE value % 3 * 100 + value % 31 END AS day,
            CAST(value % 5 AS INT) AS kind
        FROM range(400000);
        DELETE FROM t WHERE id % 17 = 3;
        CREATE TABLE shops AS SELECT value AS shop, value % 4 AS size FROM range(200);
        CREATE TABLE days AS SELECT value AS day FROM range(300) WHERE value % 100 < 31;
        CREATE TABLE kinds AS SELECT CAST(value AS INT) AS kind FROM range(5);
        CREATE TEMPORARY TABLE copy AS FROM t";
    connection.execute(tables).unwrap();
    for (query, counted) in [
        ("count(*) FROM $T JOIN shops USING (shop) JOIN days USING (day) JOIN kinds USING (kind)", 3),
        ("sum(id) FROM $T SEMI JOIN shops USING (shop) JOIN days USING (day) WHERE id % 10 = 0", 2),
        ("count(*) FROM $T JOIN (FROM shops WHERE shop <> 64) USING (shop)", 1),
        ("count(*) FROM $T JOIN (FROM shops WHERE shop <> 127) USING (shop)", 1),
        ("count(*) FROM $T JOIN (FROM shops WHERE shop <> 191) USING (shop)", 1),
        ("count(*) FROM $T JOIN (FROM shops UNION ALL SELECT 100, 0) USING (shop)", 1),
        ("sum(shop) FROM $T JOIN shops USING (shop) JOIN days USING (day)", 1),
        ("sum(size) FROM $T JOIN shops USING (shop)", 0),
        ("count(*) FROM $T JOIN shops USING (shop) WHERE $T.shop + kind < 150", 0),
        ("count(*) FROM $T JOIN shops ON shops.shop = $T.shop AND size <> kind", 0),
        ("sum(twin) FROM (SELECT shop, shop + 1 AS twin FROM $T) JOIN shops USING (shop)", 0),
        ("count(*) FROM (SELECT DISTINCT shop, kind FROM $T) JOIN shops USING (shop)", 0),
        ("count(*) FROM $T JOIN shops USING (shop) JOIN days ON days.day = $T.shop", 0),
    ] {
        let [stored, temporary] = ["t", "copy"].map(|table| format!("SELECT {}", query.replace("$T", table)));
        let plan = rows(&connection, &format!("EXPLAIN {stored}")).concat();
        assert_eq!(plan.matches("only counted").count(), counted, "{query}: {plan}");
        for _ in 0..2 {
            assert_eq!(rows(&connection, &stored), rows(&connection, &temporary), "{query}");
        }
    }
}
