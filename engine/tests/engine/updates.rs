//! An `UPDATE` of a few columns of a stored table gives what it does for a temporary copy, whose rows it writes whole.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tempfile::TempDir;
use tpcdi_engine::{Connection, Database, OpenOptions};

use crate::stored::{data_files, file_rows};
use crate::{cells, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_update_gives_the_same_rows,
        only_the_updated_rows_count_as_changed,
        a_masked_row_that_came_along_is_erased,
        a_bad_value_changes_nothing,
        only_the_assigned_columns_are_written_again,
        replaced_values_go_with_vacuum,
        a_row_that_only_a_lender_has_is_erased,
        columns_are_borrowed_from_only_so_many_files,
        a_lender_that_is_hardly_needed_goes,
        damage_to_a_lender_is_named,
    ]
}

/// Several row groups, with columns of each way of encoding.
const TABLES: &str = "
    CREATE TABLE t (
        id BIGINT PRIMARY KEY, k INT NOT NULL, price DECIMAL(8,2), flag BOOLEAN, ratio DOUBLE,
        kind VARCHAR(12) NOT NULL, name VARCHAR, items INT[], place STRUCT<x INT, label VARCHAR>
    );
    INSERT INTO t SELECT
        value, value * 7919 % 280001, nullif(value % 1000, 34) * 0.25, nullif(value % 3, 2) = 0, value / 7.0,
        'kind ' || value % 5, CASE WHEN value % 11 > 0 THEN 'a name of some length ' || value END,
        [value % 4, NULL], {x: value % 9, label: 'at ' || value % 13}
    FROM range(280000);
    DELETE FROM t WHERE id % 17 = 0";

fn setup(tables: &str) -> (TempDir, Connection) {
    let folder = tempfile::tempdir().unwrap();
    let options = OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).memory_limit(60_000_000);
    let connection = options.open(folder.path()).unwrap().connect();
    connection.execute(tables).unwrap();
    (folder, connection)
}

fn digest(connection: &Connection, table: &str) -> Vec<String> {
    let row = "md5(concat_ws('|', id, k, price, flag, ratio, kind, name, items[1], place.x, place.label))";
    rows(connection, &format!("SELECT count(*), sum(ascii({row}) * (id + 1)), max({row}) FROM {table}"))
}

fn each_update_gives_the_same_rows() {
    let (folder, connection) = setup(TABLES);
    connection.execute("CREATE TEMPORARY TABLE copy AS FROM t").unwrap();
    let statements = [
        "UPDATE $T SET price = price + 1, flag = NOT flag",
        "UPDATE $T SET k = k + 1, kind = 'new ' || id % 7 WHERE id % 10 > 0",
        "UPDATE $T SET name = nullif(kind, 'new 3') || ', and longer ' || id WHERE id BETWEEN 20000 AND 140000",
        "UPDATE $T SET ratio = NULL WHERE id % 1000 = 1",
        "UPDATE $T SET items = [k] WHERE id % 50 > 0",
        // The join gives the rows in another order.
        "UPDATE $T SET k = o.id FROM (SELECT k % 280000 AS target, min(id) AS id FROM $T GROUP BY 1) o WHERE $T.id = target",
        "ALTER TABLE $T ADD COLUMN later INT; ALTER TABLE $T RENAME COLUMN ratio TO share",
        "ALTER TABLE $T RENAME COLUMN share TO ratio; UPDATE $T SET later = k WHERE id > 5",
        "ALTER TABLE $T ALTER COLUMN k TYPE BIGINT; UPDATE $T SET price = later % 1000",
        "ALTER TABLE $T DROP COLUMN later; UPDATE $T SET id = id + 1, flag = true",
    ];
    for statement in statements {
        let [stored, copy] =
            ["t", "copy"].map(|table| connection.execute(&statement.replace("$T", table)).unwrap());
        assert_eq!(stored, copy, "{statement}");
        if !statement.ends_with("TO share") {
            assert_eq!(digest(&connection, "t"), digest(&connection, "copy"), "{statement}");
        }
    }
    // Another process has nothing in its cache.
    let fresh = Database::open(folder.path()).unwrap().connect();
    assert_eq!(digest(&fresh, "t"), digest(&connection, "copy"));
    let few = "SELECT count(*), sum(k) FROM $T WHERE id BETWEEN 200000 AND 200100 AND kind < 'new 4'";
    assert_eq!(rows(&fresh, &few.replace("$T", "t")), rows(&connection, &few.replace("$T", "copy")));
}

const SMALL: &str = "
    CREATE TABLE t AS SELECT value AS id, 0 AS n, 'secret ' || value || '.' AS name, value AS a, value AS b FROM range(10000);
    DELETE FROM t WHERE id = 77;
    UPDATE t SET n = 1 WHERE id >= 1000";

fn only_the_updated_rows_count_as_changed() {
    let (folder, connection) = setup(SMALL);
    assert_eq!(
        file_rows(folder.path()),
        [999, 10000],
        "the rest of the first file, and the one that borrows its columns"
    );
    let changes = "SELECT change, n, count(*), min(id) FROM table_changes('t', 2) GROUP BY ALL ORDER BY n";
    assert_eq!(rows(&connection, changes), ["delete 0 9000 1000", "insert 1 9000 1000"]);
    assert_eq!(rows(&connection, "SELECT count(*), sum(n), min(n) FROM t"), ["9999 9000 0"]);
    assert_eq!(rows(&connection, "SELECT count(*), sum(n) FROM t VERSION AS OF 2"), ["9999 0"]);
}

fn a_masked_row_that_came_along_is_erased() {
    let (folder, connection) = setup(SMALL);
    connection.execute("ERASE FROM t WHERE id = 5").unwrap();
    let everything = format!("read_parquet('{}/data/*.parquet')", folder.path().display());
    assert_eq!(
        rows(
            &connection,
            &format!("SELECT count(*), count(*) FILTER (WHERE id IN (5, 77)) FROM {everything}")
        ),
        ["9998 0"]
    );
}

fn a_bad_value_changes_nothing() {
    let (folder, connection) = setup(TABLES);
    let before = (digest(&connection, "t"), data_files(folder.path()));
    for (assignment, message) in [
        ("k = nullif(id, 279999)", "column t.k: NULL breaks its NOT NULL constraint"),
        ("kind = kind || ', ' || id", "column t.kind: "),
        ("id = least(id, 279998)", "id = 279998"),
        ("k = 1 FROM range(2) WHERE id = 5", "more than one source row matches the row of t with id = 5"),
    ] {
        let error = connection.execute(&format!("UPDATE t SET {assignment}")).unwrap_err();
        assert!(error.to_string().contains(message), "{assignment}: {error}");
    }
    assert_eq!((digest(&connection, "t"), data_files(folder.path())), before);
}

/// Three row groups.
const WIDE: &str = "
    CREATE TABLE t AS SELECT value AS id, 0 AS n, 0 AS m, md5(value::VARCHAR) AS name, 1 AS a, 1 AS b FROM range(300000)";

fn bytes_after_vacuum(connection: &Connection, folder: &Path) -> u64 {
    connection.execute("VACUUM RETAIN 0 SECONDS").unwrap();
    data_files(folder).values().sum()
}

fn only_the_assigned_columns_are_written_again() {
    let (folder, connection) = setup(WIDE);
    let names = rows(&connection, "SELECT min(name), max(name) FROM t");
    connection.execute("BEGIN; UPDATE t SET n = 1; UPDATE t SET m = n + 1; COMMIT").unwrap();
    let before = bytes_after_vacuum(&connection, folder.path());
    connection
        .execute("UPDATE t SET n = m + 1; UPDATE t SET m = 4; ALTER TABLE t ADD z INT; UPDATE t SET z = 5")
        .unwrap();
    let after: u64 = data_files(folder.path()).values().sum();
    assert!(after < before + before / 100, "{before} bytes became {after}");
    assert!(bytes_after_vacuum(&connection, folder.path()) < after);
    let fresh = Database::open(folder.path()).unwrap().connect();
    assert_eq!(rows(&fresh, "SELECT min(name), max(name) FROM t WHERE n = 3 AND m = 4"), names);
    assert_eq!(rows(&fresh, "SELECT n, z, name = md5('299999') FROM t WHERE id = 299999"), ["3 5 true"]);
    assert!(Database::check(folder.path()).unwrap().problems.is_empty());
}

/// The greatest value of a column in any file.
fn greatest_on_disk(connection: &Connection, folder: &Path, column: &str) -> Option<u64> {
    let in_file = |path: &PathBuf| {
        let found =
            connection.query(&format!("SELECT max({column}) FROM '{}'", path.display())).and_then(cells);
        found.ok()?[0][0].parse().ok()
    };
    data_files(folder).keys().filter_map(in_file).max()
}

fn replaced_values_go_with_vacuum() {
    let (folder, connection) = setup(WIDE);
    for column in ["a", "b"] {
        assert_eq!(greatest_on_disk(&connection, folder.path(), column), Some(1));
        connection.execute(&format!("UPDATE t SET {column} = 0; VACUUM RETAIN 0 SECONDS")).unwrap();
        assert_eq!(greatest_on_disk(&connection, folder.path(), column), Some(0));
    }
}

/// A new column is filled for the first two row groups, which is all that the first file is then kept for.
const LENT: &str =
    "ALTER TABLE t ADD z INT; UPDATE t SET z = 1 WHERE id < 262144; DELETE FROM t WHERE z IS NULL";

fn a_row_that_only_a_lender_has_is_erased() {
    let (folder, connection) = setup(WIDE);
    connection.execute(&format!("{LENT}; VACUUM RETAIN 0 SECONDS")).unwrap();
    assert_eq!(greatest_on_disk(&connection, folder.path(), "id"), Some(299_999));
    connection.execute("ERASE FROM t WHERE id = 299999").unwrap();
    assert_eq!(greatest_on_disk(&connection, folder.path(), "id"), Some(262_143));
}

fn columns_are_borrowed_from_only_so_many_files() {
    let columns: Vec<_> = (0..20).map(|at| format!("c{at}")).collect();
    let (folder, connection) = setup(&format!(
        "CREATE TABLE t AS SELECT md5(value::VARCHAR) AS name, value AS {} FROM range(5000)",
        columns.join(", value AS ")
    ));
    let mut counts = Vec::new();
    for column in &columns {
        connection.execute(&format!("UPDATE t SET {column} = 1; VACUUM RETAIN 0 SECONDS")).unwrap();
        counts.push(data_files(folder.path()).len());
    }
    assert_eq!(counts[..10], [2, 3, 4, 5, 6, 7, 8, 2, 3, 4]);
    assert_eq!(rows(&connection, &format!("SELECT sum({}) FROM t", columns.join(" + "))), ["100000"]);
}

fn a_lender_that_is_hardly_needed_goes() {
    let (folder, connection) = setup(WIDE);
    let before = bytes_after_vacuum(&connection, folder.path());
    connection.execute("ALTER TABLE t ADD z INT; UPDATE t SET z = 1 WHERE id >= 262144").unwrap();
    assert!(bytes_after_vacuum(&connection, folder.path()) < before + before / 100);
    connection.execute("DELETE FROM t WHERE z IS NULL").unwrap();
    assert!(bytes_after_vacuum(&connection, folder.path()) < before / 5);
    assert_eq!(rows(&connection, "SELECT count(*) FROM t WHERE name = md5(id::VARCHAR)"), ["37856"]);
}

fn damage_to_a_lender_is_named() {
    let (folder, connection) = setup(WIDE);
    let (lender, bytes) = data_files(folder.path()).pop_first().unwrap();
    connection.execute(LENT).unwrap();
    let mut content = fs::read(&lender).unwrap();
    content[bytes as usize / 2] ^= 1;
    fs::write(&lender, content).unwrap();
    let fresh = Database::open(folder.path()).unwrap().connect();
    let error = fresh.query("SELECT max(name) FROM t").and_then(cells).unwrap_err().to_string();
    assert_eq!(error, format!("{} is damaged: it is altered, as its checksum shows", lender.display()));
    assert_eq!(Database::check(folder.path()).unwrap().problems.len(), 1);
}
