//! Text that repeats is worked on once for each value, and gives what row by row work gives.

use libtest_mimic::Trial;
use tpcdi_engine::{Database, OpenOptions, Planning};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![repeated_text_gives_the_same_rows, the_first_bad_row_is_the_one_named]
}

/// `kind` goes round, `run` comes in runs, and `turning` repeats only in the first half.
const CREATE: &str = "CREATE TABLE t AS SELECT
        value AS id,
        nullif(value % 5, 3) AS n,
        CASE WHEN value % 13 > 0 THEN ' A kind of Thing, é ' || (value * 7919 % 700) END AS kind,
        repeat('ab', value / 50 % 11) AS run,
        'a text that turns ' || CASE WHEN value < 70000 THEN value % 3 ELSE value END AS turning,
        '2024-02-' || (10 + value % 20) || ' 08:30:00' AS moment
    FROM range(140000);
    CREATE TABLE kinds AS SELECT kind, min(id) AS first_id FROM t WHERE id < 500 GROUP BY kind";

fn repeated_text_gives_the_same_rows() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("db");
    let ours = Database::open(&database).unwrap().connect();
    let file = folder.path().join("t.parquet").display().to_string();
    ours.execute(&format!("{CREATE}; COPY t TO '{file}'; CREATE TABLE sorted AS FROM t ORDER BY n, id DESC"))
        .unwrap();
    let plain = OpenOptions::new().planning(Planning::Plain).open(&database).unwrap().connect();
    let values = "upper(trim(kind)), md5(run), split_part(kind, ' ', n + 1), concat_ws('|', run, n), reverse(turning),
        regexp_replace(kind, '[0-4]', run, 'g'), string_to_array(run, 'b'), lpad(run, n, 'x'), moment::TIMESTAMP,
        TRY_CAST(right(kind, 2) AS INT), strftime(moment::TIMESTAMP, '%d.%m.'), kind ILIKE '%thing, É 1%',
        kind NOT LIKE '%_7', run ~ '^(ab){3,}$', turning !~* 'S [12]$', CASE WHEN n > 1 THEN lower(kind) END";
    let copies = "(SELECT * REPLACE (kind || '' AS kind, run || '' AS run) FROM t)";
    for source in ["t", "sorted", copies, &format!("read_parquet('{file}')")] {
        for query in [
            format!("SELECT id, {values} FROM {source} WHERE id % 3 > 0"),
            format!(
                "SELECT kind, sum(id), count(*) FILTER (WHERE run LIKE '%bab') FROM {source} GROUP BY kind"
            ),
            format!("SELECT n, run, turning ILIKE '%2', sum(id) FROM {source} GROUP BY ALL"),
            format!("SELECT kind, count(*) FROM {source} GROUP BY ROLLUP (kind, kind ~ '1')"),
            format!("SELECT id, lag(kind) OVER (PARTITION BY run ORDER BY id) FROM {source}"),
        ] {
            let sorted = |connection, query: &str| {
                let mut rows = rows(connection, query);
                rows.sort();
                rows
            };
            let expected = sorted(&plain, &query.replace(&format!("FROM {source}"), "FROM t"));
            assert!(sorted(&ours, &query) == expected, "{query}");
        }
        let joined = format!(
            "SELECT count(*), count(first_id), count(*) FILTER (WHERE (first_id - id) % 700 <> 0)
            FROM {source} LEFT JOIN kinds USING (kind)"
        );
        let found = (0..140_000).filter(|id| id % 13 > 0 && id % 700 < 500 && id % 700 % 13 > 0).count();
        assert_eq!(rows(&ours, &joined), [format!("140000 {found} 0")], "{source}");
    }
}

fn the_first_bad_row_is_the_one_named() {
    let connection = Database::temporary().unwrap().connect();
    let texts = "SELECT CASE value WHEN 3000 THEN 'zulu' WHEN 3001 THEN 'alpha' ELSE '2024-03-01' END AS s FROM range(5000)";
    let error = connection.execute(&format!("SELECT to_date(s, 'YYYY-MM-DD') FROM ({texts})")).unwrap_err();
    assert!(error.to_string().contains("zulu"), "{error}");
}
