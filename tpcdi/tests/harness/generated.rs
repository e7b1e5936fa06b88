//! Whole runs on generated data, and the warehouse that other tests share.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libtest_mimic::Trial;
use tempfile::TempDir;
use tpcdi::{Load, LoadReport, Source, audit};
use tpcdi_datagen::Generator;
use tpcdi_engine::{Database, OpenOptions, Params};

use crate::{rows, trials};

/// Scale 0.05 with three batches, loaded once.
pub struct Shared {
    pub source: PathBuf,
    pub warehouse: PathBuf,
    pub report: LoadReport,
}

static SHARED: OnceLock<Shared> = OnceLock::new();

pub fn shared() -> &'static Shared {
    SHARED.get_or_init(|| {
        let folder = tempfile::tempdir().unwrap().keep();
        let source = folder.join("source");
        let warehouse = folder.join("warehouse");
        generator().write(&source, |_| {}).unwrap();
        let report = load(&source, &Database::open(&warehouse).unwrap());
        Shared { source, warehouse, report }
    })
}

pub fn clean_up() {
    SHARED.get().into_iter().for_each(|shared| fs::remove_dir_all(shared.source.parent().unwrap()).unwrap());
}

/// A copy of a folder, for a test to change.
pub fn copy_of(original: &Path) -> TempDir {
    fn copy(from: &Path, to: &Path) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let target = to.join(entry.file_name());
            if entry.path().is_dir() {
                fs::create_dir(&target).unwrap();
                copy(&entry.path(), &target);
            } else {
                fs::copy(entry.path(), target).unwrap();
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    copy(original, folder.path());
    folder
}

/// Holds every table of a warehouse against the shared one's, except for the messages' times and the files' sizes.
pub fn assert_same_cells(database: &Database) {
    let theirs = database.connect();
    let ours = Database::open(&shared().warehouse).unwrap().connect();
    let tables = rows(&ours, "SHOW TABLES");
    assert_eq!(rows(&theirs, "SHOW TABLES"), tables);
    for table in tables.iter().map(|entry| entry.strip_suffix(" | table").unwrap()) {
        let sql = match table {
            "LoadedBatches" => "SELECT BatchID, BatchDate FROM LoadedBatches".into(),
            "DImessages" => "SELECT * EXCLUDE (MessageDateAndTime) FROM DImessages WHERE MessageType NOT LIKE 'Visibility%'".into(),
            _ => format!("FROM {table}"),
        };
        let [mut expected, mut actual] = [&ours, &theirs].map(|connection| rows(connection, &sql));
        expected.sort();
        actual.sort();
        assert!(!expected.is_empty() && expected == actual, "{table} differs");
    }
}

fn generator() -> Generator {
    Generator::new("0.05".parse().unwrap())
}

fn load(source: &Path, database: &Database) -> LoadReport {
    Load::new(&Source::open(source).unwrap(), database).run(&|_| {}).unwrap()
}

pub fn trials() -> Vec<Trial> {
    trials![
        five_batches_pass_the_whole_audit,
        keys_and_row_counts_do_not_depend_on_threads_or_the_report,
        a_wrong_birth_date_key_is_corrected_openly,
        phases_lie_between_their_records,
        apply_changes_gives_the_customer_versions,
    ]
}

fn five_batches_pass_the_whole_audit() {
    let source = tempfile::tempdir().unwrap();
    let database = Database::temporary().unwrap();
    generator().batches(5).seed(11).write(source.path(), |_| {}).unwrap();
    assert_eq!(load(source.path(), &database).phases.len(), 5);
    let report = audit(&database, &|_| {}).unwrap();
    let failed: Vec<_> =
        report.standard.rows.iter().chain(&report.extra.rows).filter(|row| !row.passed).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    assert_eq!((report.standard.passed, report.extra.passed), (126 + 44 * 5, 69 + 8 * 5));
}

fn keys_and_row_counts_do_not_depend_on_threads_or_the_report() {
    let source = copy_of(&shared().source);
    fs::remove_file(source.path().join("digen_report.txt")).unwrap();
    let database = OpenOptions::new().threads(NonZeroUsize::new(5).unwrap()).open_temporary().unwrap();
    let report = load(source.path(), &database);
    let row_counts = |report: &LoadReport| report.phases.iter().map(|phase| phase.rows).collect::<Vec<_>>();
    assert_eq!(row_counts(&report), row_counts(&shared().report));
    let stated = fs::read_to_string(shared().source.join("digen_report.txt")).unwrap();
    for phase in &report.phases {
        assert!(
            stated.contains(&format!("TotalRecords for Batch{}: {}", phase.batch, phase.rows)),
            "{stated}"
        );
    }
    assert_same_cells(&database);
}

fn a_wrong_birth_date_key_is_corrected_openly() {
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    database
        .connect()
        .execute("UPDATE Audit SET Value = Value + 1 WHERE Attribute = 'C_DOB_TO' AND BatchID = 2")
        .unwrap();
    let report = audit(&database, &|_| {}).unwrap();
    let noticed: Vec<_> = report
        .standard
        .rows
        .iter()
        .filter(|row| row.notice.is_some())
        .map(|row| (row.check, row.batch))
        .collect();
    assert!(report.is_ok());
    assert_eq!(noticed, [(41, Some(2))]);
}

fn apply_changes_gives_the_customer_versions() {
    let connection = Database::temporary().unwrap().connect();
    let apply = "APPLY CHANGES INTO Customers FROM (
            SELECT * FROM read_xml($path, record => 'Action', columns => '
                ActionType VARCHAR PATH @ActionType, ActionTS TIMESTAMP PATH @ActionTS, Turn BIGINT ORDINAL PATH .,
                C_ID BIGINT PATH Customer/@C_ID, LastName VARCHAR PATH Customer/Name/C_L_NAME')
            WHERE ActionType IN ('NEW', 'UPDCUST', 'INACT') AND Turn % 3 = $part
        )
        KEYS (C_ID) IGNORE NULL UPDATES SEQUENCE BY CAST(ActionTS AS DATE), ActionTS, Turn TRACK HISTORY ON ActionTS";
    let path = shared().source.join("Batch1/CustomerMgmt.xml");
    for part in [2, 0, 1] {
        connection
            .execute_with(apply, &Params::new().with("path", path.to_str().unwrap()).with("part", part))
            .unwrap();
    }
    let applied =
        rows(&connection, "SELECT C_ID, LastName, valid_from, valid_to FROM Customers ORDER BY 1, 3");
    let loaded = "SELECT CustomerID, LastName, EffectiveDate,
            coalesce(lead(EffectiveDate) OVER (PARTITION BY CustomerID ORDER BY EffectiveDate), '9999-12-31')
        FROM DimCustomer WHERE BatchID = 1 ORDER BY 1, 3";
    assert!(applied.len() > 320);
    assert_eq!(applied, rows(&Database::open(&shared().warehouse).unwrap().connect(), loaded));
}

fn phases_lie_between_their_records() {
    let connection = Database::open(&shared().warehouse).unwrap().connect();
    let micros = rows(
        &connection,
        "SELECT arrow_cast(max(MessageDateAndTime), 'Int64') - arrow_cast(min(MessageDateAndTime), 'Int64')
         FROM DImessages WHERE MessageType = 'PCR'",
    );
    let seconds: f64 = shared().report.phases.iter().map(|phase| phase.seconds).sum();
    assert_eq!(micros, [format!("{:.0}", seconds * 1e6)]);
    let runs = "SELECT count(DISTINCT MessageDateAndTime) FROM DImessages WHERE MessageType = 'Visibility_1'";
    assert_eq!(rows(&connection, runs), ["2"]);
}
