//! What is on disk, and what opening a folder does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use libtest_mimic::Trial;
use proptest::prelude::{any, prop_oneof};
use tempfile::TempDir;
use tpcdi_engine::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use tpcdi_engine::arrow::compute::concat_batches;
use tpcdi_engine::arrow::datatypes::{Decimal128Type, Int8Type, Int32Type};
use tpcdi_engine::arrow::util::pretty::pretty_format_batches;
use tpcdi_engine::{Connection, Database, ErrorKind, ExportFormat, OpenOptions};

use crate::{cells, check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_database_of_format_1_opens_whole,
        a_history_of_format_1_takes_late_loads,
        every_version_of_format_1_reads_as_it_did,
        every_version_of_format_2_reads_as_it_did,
        format_2_keeps_schemas_intervals_and_records,
        format_2_keeps_borrowed_columns,
        the_loss_of_every_manifest_names_the_repair,
        macros_and_checks_are_stored,
        a_commit_records_its_changes_by_table_id,
        changes_write_in_proportion_and_scans_keep_order,
        many_changes_leave_few_files_in_order,
        a_mostly_deleted_file_is_rewritten,
        failed_and_rolled_back_writes_leave_no_file,
        read_only_never_writes,
        no_commit_is_lost_when_another_process_overwrites,
        overwriting_leaves_a_reader_its_files,
        copy_keeps_the_permissions_of_its_file,
        other_folders_and_newer_formats_are_refused,
        a_damaged_file_is_named,
        integers_read_back_as_written,
        export_applies_deletions_and_keeps_names_out_of_paths,
    ]
}

/// The sizes of the data files.
pub fn data_files(database: &Path) -> BTreeMap<PathBuf, u64> {
    let entries = fs::read_dir(database.join("data")).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.path(), entry.metadata().unwrap().len())).collect()
}

/// Our own code writes these columns. It reads them in a table, and the Parquet crate does in `read_parquet`.
fn integers_read_back_as_written() {
    let shape =
        (prop_oneof![0..3_usize, 60..70_usize, 250..520_usize, 16_380..16_400_usize], 0..64_u32, 0..4_u8);
    check_property(60, (shape, any::<i64>()), |((length, narrowing, nulls), seed)| {
        let value = |row: usize| {
            let mixed = (seed ^ row as i64).wrapping_mul(0x2545_F491_4F6C_DD1D).rotate_left(29);
            let extreme = [i64::MIN, i64::MAX].get(row % 300).filter(|_| narrowing == 0);
            (mixed & 3 >= i64::from(nulls) + i64::from(nulls / 3))
                .then(|| *extreme.unwrap_or(&(mixed >> narrowing)))
        };
        let wide: Int64Array = (0..length).map(value).collect();
        let columns: [(&str, ArrayRef); 4] = [
            ("i32", Arc::new(wide.unary::<_, Int32Type>(|value| (value >> (32 - narrowing.min(32))) as i32))),
            ("i8", Arc::new(wide.unary::<_, Int8Type>(|value| value as i8))),
            (
                "cents",
                Arc::new(
                    wide.unary::<_, Decimal128Type>(|value| (value / 10).into())
                        .with_precision_and_scale(18, 2)
                        .unwrap(),
                ),
            ),
            ("i64", Arc::new(wide)),
        ];
        let written =
            RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
                .unwrap();
        let connection = Database::temporary().unwrap().connect();
        connection.execute("CREATE TABLE t (i32 INT, i8 TINYINT, cents DECIMAL(18,2), i64 BIGINT)").unwrap();
        connection.append("t", [written.clone()]).unwrap();
        let exported = tempfile::tempdir().unwrap();
        let file = format!("'{}/t.parquet'", exported.path().display());
        connection.execute(&format!("COPY t TO {file}")).unwrap();
        for source in ["t", &file] {
            let read: Vec<_> =
                connection.query(&format!("FROM {source}")).unwrap().map(Result::unwrap).collect();
            assert_eq!(concat_batches(&written.schema(), &read).unwrap(), written);
        }
    });
}

fn no_commit_is_lost_when_another_process_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let [idle, busy, other] = [(); 3].map(|()| Database::open(folder.path()).unwrap().connect());
    busy.execute("BEGIN; CREATE TABLE early AS SELECT 1 AS n").unwrap();
    other.execute("CREATE TABLE old (n INT); INSERT INTO old VALUES (1)").unwrap();
    let fresh = OpenOptions::new().overwrite(true).open(folder.path()).unwrap().connect();

    assert_eq!(busy.execute("COMMIT").unwrap_err().kind(), ErrorKind::Conflict);
    idle.execute("CREATE TABLE late AS SELECT 2 AS n").unwrap();
    assert_eq!(rows(&fresh, "SELECT * FROM late"), ["2"]);
    assert_eq!(rows(&fresh, "SHOW TABLES").len(), 1);
}

fn overwriting_leaves_a_reader_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let reader = Database::open(folder.path()).unwrap().connect();
    reader.execute("CREATE TABLE old AS SELECT 7 AS n; BEGIN").unwrap();
    let fresh = OpenOptions::new().overwrite(true).open(folder.path()).unwrap().connect();
    assert_eq!((rows(&reader, "FROM old"), rows(&fresh, "SHOW TABLES").len()), (vec!["7".into()], 0));
    reader.execute("ROLLBACK").unwrap();
    fresh.execute("VACUUM RETAIN 0 SECONDS").unwrap();
    assert_eq!(data_files(folder.path()).len(), 0);
}

fn copy_keeps_the_permissions_of_its_file() {
    let private = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let permissions = || fs::metadata(&private).unwrap().permissions();
    let before = permissions();
    let connection = Database::temporary().unwrap().connect();
    connection.execute(&format!("COPY (SELECT 1 AS n) TO '{}'", private.path().display())).unwrap();
    assert_eq!((permissions(), fs::read_to_string(&private).unwrap()), (before, "n\n1\n".into()));
}

/// `format_1.sql` made the folder. Never make it again: it stands for the databases that users have.
fn a_database_of_format_1_opens_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let stored = OpenOptions::new().read_only(true).open(fixtures.join("format_1")).unwrap().connect();
    let fresh = Database::temporary().unwrap().connect();
    fresh.execute(&fs::read_to_string(fixtures.join("format_1.sql")).unwrap()).unwrap();
    for sql in [
        "SHOW TABLES",
        "DESCRIBE EveryType",
        "SELECT * FROM EveryType",
        "SELECT * FROM Changed",
        "SELECT * FROM Totals",
    ] {
        assert_eq!(rows(&stored, sql), rows(&fresh, sql));
    }
    assert_eq!(rows(&stored, "SELECT * FROM Totals"), ["99 5049"]);
}

/// Likewise made once, by `format_1_history.sql`. The late loads come out right only if the hidden record is read.
fn a_history_of_format_1_takes_late_loads() {
    let copy = copy_of_fixture("format_1_history");
    let connection = Database::open(copy.path()).unwrap().connect();
    let late = "APPLY CHANGES INTO Feed FROM (VALUES (1, 20, 'b'), (2, 10, 'c')) AS s (id, at, v)
            KEYS (id) SEQUENCE BY at COLUMNS v;
        APPLY SNAPSHOT INTO Stock FROM (VALUES (1, 1, 7), (2, 1, 8)) AS s (shop, sku, qty)
            KEYS (shop, sku) AS OF 20 SCOPE (shop)";
    connection.execute(late).unwrap();
    assert_eq!(
        rows(&connection, "SELECT id, valid_from, v, is_current FROM Feed ORDER BY 1, 2"),
        ["1 10 a false", "1 20 b false", "1 30 a true", "2 10 c false"]
    );
    assert_eq!(
        rows(&connection, "SELECT shop, valid_from, qty FROM Stock ORDER BY 1, 2"),
        ["1 10 5", "1 20 7", "1 30 5", "2 10 6", "2 20 8"]
    );
}

pub fn copy_of_fixture(name: &str) -> TempDir {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    let copy = tempfile::tempdir().unwrap();
    for folder in ["data", "manifests"] {
        fs::create_dir(copy.path().join(folder)).unwrap();
        for file in fs::read_dir(fixture.join(folder)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.path().join(folder).join(file.file_name())).unwrap();
        }
    }
    if let Ok(last_commit) = fs::read(fixture.join("last-commit.json")) {
        fs::write(copy.path().join("last-commit.json"), last_commit).unwrap();
    }
    copy
}

fn the_loss_of_every_manifest_names_the_repair() {
    let copy = copy_of_fixture("format_1_history");
    fs::remove_dir_all(copy.path().join("manifests")).unwrap();
    for error in [Database::open(copy.path()).err(), Database::check(copy.path()).err()] {
        assert!(error.unwrap().to_string().contains("last-commit.json there to get that commit back"));
    }
}

/// Likewise made once. A fresh database that ran the same script must be its equal, also after further loads.
fn every_version_of_format_1_reads_as_it_did() {
    check_every_version(&copy_of_fixture("format_1_versions"));
}

/// `format_1_versions.sql` made this one too.
fn every_version_of_format_2_reads_as_it_did() {
    let copy = copy_of_fixture("format_2");
    assert!(Database::check(copy.path()).unwrap().problems.is_empty());
    check_every_version(&copy);
}

fn format_2_keeps_schemas_intervals_and_records() {
    let copy = copy_of_fixture("format_2_records");
    let stored = Database::open(copy.path()).unwrap().connect();
    let fresh = Database::temporary().unwrap().connect();
    fresh.execute(include_str!("../fixtures/format_2_records.sql")).unwrap();
    for sql in [
        "SHOW TABLES FROM Shop",
        "FROM Shop.Plan JOIN Shop.Fees USING (id) ORDER BY id",
        "FROM retired_keys('Shop.Visit')",
        "SELECT * EXCLUDE (loaded_at, kind) FROM table_loads('Shop.Member')",
        "APPLY SNAPSHOT INTO Shop.Member FROM (VALUES (1, 'Bern')) AS v (id, city) KEYS (id) AS OF 20",
        "FROM Shop.Member ORDER BY sk",
    ] {
        let expected = rows(&fresh, sql);
        assert!(!expected.is_empty() && rows(&stored, sql) == expected, "{sql}");
    }
    assert!(stored.execute("UPDATE Shop.Plan SET fee = 0").unwrap_err().to_string().contains("fee > 0"));
}

fn format_2_keeps_borrowed_columns() {
    let copy = copy_of_fixture("format_2_loans");
    let stored = Database::open(copy.path()).unwrap().connect();
    let fresh = Database::temporary().unwrap().connect();
    fresh
        .execute(&include_str!("../fixtures/format_2_loans.sql").replace("TABLE", "TEMPORARY TABLE"))
        .unwrap();
    let expected = rows(&fresh, "FROM t ORDER BY id");
    assert!(expected.len() == 5000 && rows(&stored, "FROM t ORDER BY id") == expected);
}

fn check_every_version(copy: &TempDir) {
    let stored = Database::open(copy.path()).unwrap().connect();
    let fresh = Database::temporary().unwrap().connect();
    fresh.execute(include_str!("../fixtures/format_1_versions.sql")).unwrap();
    let late = "APPLY CHANGES INTO Price FROM (VALUES (2, 20, 9.00), (1, 20, 2.75)) AS s (sku, at, price)
            KEYS (sku) SEQUENCE BY at COLUMNS price STORED AS SCD TYPE 1;
        APPLY SNAPSHOT INTO Stock FROM (VALUES (2, 9)) AS s (sku, qty) KEYS (sku) AS OF 20;
        DELETE FROM Orders WHERE Id = 1";
    stored.execute(late).unwrap();
    fresh.execute(late).unwrap();
    let sorted = |connection: &Connection, sql: &str| {
        connection.query(sql).and_then(cells).ok().map(|rows| rows.into_iter().collect::<BTreeSet<_>>())
    };
    let mut found = 0;
    for version in 1..=rows(&fresh, "SHOW VERSIONS").len() {
        for table in ["Orders", "Gone", "Customer", "Stock", "Price", "Spent", "Best"] {
            let sql = format!("FROM {table} VERSION AS OF {version}");
            assert_eq!(sorted(&stored, &sql), sorted(&fresh, &sql), "{sql}");
            found += usize::from(sorted(&stored, &sql).is_some());
        }
    }
    assert_eq!(found, 53);
    assert_eq!(rows(&stored, "FROM Price"), ["1 2.75"]);
    assert_eq!(rows(&stored, "FROM Gone VERSION AS OF 8"), ["only in old versions"]);
    assert!(stored.execute("INSERT INTO Orders (Id, Customer) VALUES (2, 0)").is_err());
}

fn macros_and_checks_are_stored() {
    let folder = tempfile::tempdir().unwrap();
    let setup = "CREATE TEMPORARY MACRO base() AS 2; CREATE MACRO scaled(x) AS x * base();
        CREATE TABLE t (n INT CHECK (n < 9)); CREATE VIEW v AS SELECT scaled(n + 1) FROM t";
    Database::open(folder.path()).unwrap().connect().execute(setup).unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    assert_eq!(rows(&connection, "INSERT INTO t VALUES (scaled(2)); FROM v"), ["10"]);
    let batch = RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(vec![9])) as ArrayRef)]).unwrap();
    assert!(connection.append("t", [batch]).unwrap_err().to_string().contains("CHECK (n < 9)"));
    assert_eq!(
        rows(&connection, "SELECT table_name, column_name FROM information_schema.columns"),
        ["t n", "v scaled(n + 1)"]
    );
}

fn a_commit_records_its_changes_by_table_id() {
    let copy = copy_of_fixture("format_1");
    let connection = Database::open(copy.path()).unwrap().connect();
    let commit = |sql: &str| {
        let before = data_files(copy.path());
        connection.execute(sql).unwrap();
        let manifest: serde_json::Value =
            serde_json::from_slice(&fs::read(copy.path().join("last-commit.json")).unwrap()).unwrap();
        let name = |path: PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
        let new: Vec<_> =
            data_files(copy.path()).into_keys().filter(|path| !before.contains_key(path)).map(name).collect();
        let changes = manifest["changes"].as_array().unwrap().clone();
        assert_eq!(
            changes
                .iter()
                .flat_map(|it| it["added"].as_array().unwrap())
                .map(|it| it.as_str().unwrap())
                .collect::<Vec<_>>(),
            new
        );
        changes
    };
    let appended = commit("INSERT INTO Changed FROM Changed LIMIT 1");
    let renamed = commit("ALTER TABLE Changed RENAME TO Other");
    assert_eq!(
        (renamed.len(), &renamed[0]["id"], &renamed[0]["name"]),
        (1, &appended[0]["id"], &"Other".into())
    );
    let replaced = commit("CREATE OR REPLACE TABLE Other AS SELECT 1 AS n");
    let old = replaced.iter().find(|change| change["id"] == appended[0]["id"]).unwrap();
    assert!(replaced.len() == 2 && old["removed"].as_array().unwrap().contains(&appended[0]["added"][0]));

    // The oldest version that is kept has no other to be compared with.
    connection.execute("VACUUM RETAIN 0 SECONDS").unwrap();
    let versions = rows(&connection, "SHOW VERSIONS");
    assert!(versions.len() == 1 && versions[0].ends_with(" Other"), "{versions:?}");
}

fn changes_write_in_proportion_and_scans_keep_order() {
    let folder = tempfile::tempdir().unwrap();
    let connection =
        OpenOptions::new().threads(NonZeroUsize::new(3).unwrap()).open(folder.path()).unwrap().connect();
    connection
        .execute("CREATE TABLE t AS SELECT value AS id, value * value % 1000003 AS n FROM range(300000)")
        .unwrap();
    let before = data_files(folder.path());
    assert_eq!(connection.execute("UPDATE t SET n = -1 WHERE id % 10000 = 7").unwrap(), 30);
    assert_eq!(connection.execute("DELETE FROM t WHERE id BETWEEN 131000 AND 131999").unwrap(), 1000);

    let after = data_files(folder.path());
    assert!(before.iter().all(|(path, size)| after.get(path) == Some(size)));
    assert!(after.values().sum::<u64>() - before.values().sum::<u64>() < 2000);
    let kept = (0..300_000).filter(|id| id % 10_000 != 7 && !(131_000..132_000).contains(id));
    let expected: Vec<_> = kept.chain((7..300_000).step_by(10_000)).map(|id| id.to_string()).collect();
    assert!(rows(&connection, "SELECT id FROM t") == expected);
    // These skip row groups by their statistics.
    assert_eq!(
        rows(&connection, "SELECT id, n FROM t WHERE id IN (131500, 270007, 299999)"),
        ["299999 130004", "270007 -1"]
    );
    assert_eq!(rows(&connection, "SELECT count(*), count(n) FROM t WHERE id >= 131072"), ["168000 168000"]);
}

/// The rows in each file of table `t`, deleted ones included.
pub fn file_rows(database: &Path) -> Vec<u64> {
    let manifests = fs::read_dir(database.join("manifests")).unwrap().map(|entry| entry.unwrap().path());
    let manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(manifests.max().unwrap()).unwrap()).unwrap();
    let parts = manifest["catalog"]["t"]["table"]["parts"].as_array().unwrap();
    parts.iter().map(|part| part["parquet"]["file"]["rows"].as_u64().unwrap()).collect()
}

fn many_changes_leave_few_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    connection.execute("CREATE TABLE t AS SELECT value AS n, 0 AS gone FROM range(40000)").unwrap();
    for n in 0..100 {
        if n == 50 {
            connection.execute("ALTER TABLE t DROP COLUMN gone; ALTER TABLE t ADD COLUMN note TEXT").unwrap();
        }
        connection.execute(&format!("UPDATE t SET n = n + 40000 WHERE n = {n}")).unwrap();
    }
    let files = file_rows(folder.path());
    assert!(files.len() <= 16 && files[0] == 40_000, "{files:?}");
    let expected: Vec<_> = (100..40_100).map(|n| n.to_string()).collect();
    assert_eq!(rows(&connection, "SELECT n FROM t WHERE note IS NULL"), expected);
    assert_eq!(rows(&connection, "SELECT max(n) FROM t VERSION AS OF 11"), ["40009"]);
}

fn a_mostly_deleted_file_is_rewritten() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    connection.execute("CREATE TABLE t AS FROM range(4000); DELETE FROM t WHERE value > 1000").unwrap();
    assert_eq!(file_rows(folder.path()), [4000]);
    connection.execute("DELETE FROM t WHERE value = 0").unwrap();
    assert_eq!(file_rows(folder.path()), [1000]);
    assert_eq!(rows(&connection, "SELECT sum(value) FROM t"), ["500500"]);
}

fn failed_and_rolled_back_writes_leave_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    connection
        .execute("CREATE TABLE t (n BIGINT NOT NULL); BEGIN; INSERT INTO t VALUES (1); ROLLBACK")
        .unwrap();
    assert!(connection.execute("INSERT INTO t SELECT nullif(value, 90000) FROM range(100000)").is_err());
    connection.execute("BEGIN; INSERT INTO t VALUES (2); DELETE FROM t; COMMIT").unwrap();
    assert_eq!(data_files(folder.path()), BTreeMap::new());
}

fn read_only_never_writes() {
    let folder = tempfile::tempdir().unwrap();
    let read_only = OpenOptions::new().read_only(true);
    assert_eq!(read_only.open(folder.path().join("none")).unwrap_err().kind(), ErrorKind::Storage);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    Database::open(folder.path()).unwrap().connect().execute("CREATE TABLE t AS SELECT 1 AS n").unwrap();
    let connection = read_only.open(folder.path()).unwrap().connect();
    for sql in ["INSERT INTO t VALUES (2)", "DELETE FROM t", "DROP TABLE t", "CREATE VIEW v AS SELECT 1"] {
        assert_eq!(connection.execute(sql).unwrap_err().to_string(), "the database is open read-only");
    }
    assert_eq!(rows(&connection, "CREATE TEMPORARY TABLE u AS SELECT * FROM t; SELECT * FROM u"), ["1"]);
    assert!(read_only.overwrite(true).open(folder.path()).is_err());
}

fn other_folders_and_newer_formats_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("mine/data")).unwrap();
    let refusal = OpenOptions::new().overwrite(true).open(folder.path().join("mine")).unwrap_err();
    assert!(refusal.to_string().ends_with("is neither a database nor empty"));

    let database = folder.path().join("db");
    Database::open(&database).unwrap();
    let newer = r#"{"format": "tpcdi-database", "format_version": 3}"#;
    fs::write(database.join("manifests/00000000000000000001.json"), newer).unwrap();
    assert!(Database::open(&database).unwrap_err().to_string().contains("has format version 3"));
    let extended = r#"{"format": "tpcdi-database", "format_version": 2, "required_features": ["cubes"]}"#;
    fs::write(database.join("manifests/00000000000000000001.json"), extended).unwrap();
    assert!(Database::open(&database).unwrap_err().to_string().contains(r#"needs the feature "cubes""#));
    assert!(Database::check(&database).unwrap_err().to_string().ends_with("upgrade to open it"));
}

fn a_damaged_file_is_named() {
    for extension in ["parquet", "deleted"] {
        let folder = tempfile::tempdir().unwrap();
        let connect = || Database::open(folder.path()).unwrap().connect();
        connect().execute("CREATE TABLE t AS SELECT * FROM range(9); DELETE FROM t WHERE value = 3").unwrap();
        let (path, size) = data_files(folder.path())
            .into_iter()
            .find(|(path, _)| path.extension().unwrap() == extension)
            .unwrap();
        File::options().write(true).open(&path).unwrap().set_len(size - 1).unwrap();
        let error = connect().query("SELECT * FROM t").and_then(cells).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Storage && error.to_string().starts_with(path.to_str().unwrap()),
            "{error}"
        );
    }
}

fn export_applies_deletions_and_keeps_names_out_of_paths() {
    let database = Database::temporary().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let setup =
        r#"CREATE TABLE "../Up" AS SELECT value AS Id FROM range(3); DELETE FROM "../up" WHERE id < 2"#;
    database.connect().execute(setup).unwrap();
    assert_eq!(database.export(folder.path(), ExportFormat::Parquet).unwrap(), [("../Up".to_owned(), 1)]);
    let file = File::open(folder.path().join("%2E%2E%2FUp/part-0.parquet")).unwrap();
    let batches: Vec<_> = ParquetRecordBatchReaderBuilder::try_new(file)
        .unwrap()
        .build()
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        pretty_format_batches(&batches).unwrap().to_string(),
        "+----+\n| Id |\n+----+\n| 2  |\n+----+"
    );
}
