//! Commits under failing file operations.

mod power_cut;

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use datafusion::arrow::util::display::array_value_to_string;
use parking_lot::Mutex;

use crate::api::{Database, OpenOptions};
use crate::common::Result;
use crate::io::{
    DraftFile, DraftFolder, FileLock, FileSystem, LocalFileSystem, PathKind, ReadableFile, Stream,
    WritableFile,
};

/// Fails one operation, and watches what a power cut would lose.
#[derive(Debug, Clone, Default)]
struct Faulty(Arc<Mutex<Faults>>);

#[derive(Debug, Default)]
struct Faults {
    operations_before_failure: Option<usize>,
    /// Every later operation fails too, as on a disk that is gone or in a process that was killed.
    keeps_failing: bool,
    failed: bool,
    operations: Vec<Operation>,
    unsynced_content: HashSet<PathBuf>,
    unsynced_names: HashSet<PathBuf>,
    /// What was not yet durable when a manifest became visible.
    at_risk: Vec<PathBuf>,
}

impl Faulty {
    fn note(&self, operation: Operation) {
        self.0.lock().operations.push(operation);
    }

    fn operate(&self, effect: impl FnOnce(&mut Faults)) -> io::Result<()> {
        let mut faults = self.0.lock();
        let fails = faults.operations_before_failure == Some(0) || faults.failed && faults.keeps_failing;
        faults.operations_before_failure =
            faults.operations_before_failure.and_then(|left| left.checked_sub(1));
        if fails {
            faults.failed = true;
            return Err(io::ErrorKind::StorageFull.into());
        }
        effect(&mut faults);
        Ok(())
    }
}

impl FileSystem for Faulty {
    fn draft_file(&self, path: &Path) -> io::Result<Box<dyn DraftFile>> {
        LocalFileSystem.draft_file(path)
    }

    fn draft_folder(&self, path: &Path, may_have_others: bool) -> io::Result<Box<dyn DraftFolder>> {
        LocalFileSystem.draft_folder(path, may_have_others)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.operate(|faults| _ = faults.unsynced_names.insert(path.into()))?;
        LocalFileSystem.create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        self.operate(|faults| _ = faults.unsynced_names.insert(path.into()))?;
        self.note(Operation::Create(path.into()));
        Ok(Box::new(FaultyFile { fs: self.clone(), path: path.into(), file: LocalFileSystem.create(path)? }))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.open(path))
    }

    fn stream(&self, path: &Path, expected: Range<u64>) -> io::Result<Stream> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.stream(path, expected))
    }

    fn kind(&self, path: &Path) -> io::Result<PathKind> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.kind(path))
    }

    fn matching(&self, pattern: &glob::Pattern) -> io::Result<Vec<PathBuf>> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.matching(pattern))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.exists(path))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.list(path))
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        self.operate(|faults| {
            faults.at_risk.extend(faults.unsynced_content.iter().cloned());
            faults.at_risk.extend(faults.unsynced_names.iter().filter(|name| *name != existing).cloned());
            faults.unsynced_names.insert(new.into());
        })?;
        LocalFileSystem.link(existing, new).map(|()| self.note(Operation::Link(existing.into(), new.into())))
    }

    fn rename(&self, old: &Path, new: &Path) -> io::Result<()> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.rename(old, new))?;
        self.note(Operation::Link(old.into(), new.into()));
        self.note(Operation::Remove(old.into()));
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.remove(path))?;
        self.note(Operation::Remove(path.into()));
        Ok(())
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.operate(|faults| faults.unsynced_names.retain(|name| name.parent() != Some(path)))?;
        self.note(Operation::SyncDir(path.into()));
        Ok(())
    }

    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.facts(path))
    }

    fn lock_shared(&self, path: &Path) -> io::Result<FileLock> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.lock_shared(path))
    }

    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>> {
        self.operate(|_| {}).and_then(|()| LocalFileSystem.try_lock_alone(path))
    }
}

struct FaultyFile {
    fs: Faulty,
    path: PathBuf,
    file: Box<dyn WritableFile>,
}

impl Write for FaultyFile {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.fs.operate(|faults| _ = faults.unsynced_content.insert(self.path.clone()))?;
        self.fs.note(Operation::Write(self.path.clone(), buffer.into()));
        self.file.write_all(buffer).map(|()| buffer.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl WritableFile for FaultyFile {
    fn sync(&mut self) -> io::Result<()> {
        self.fs.operate(|faults| _ = faults.unsynced_content.remove(&self.path))?;
        self.fs.note(Operation::Sync(self.path.clone()));
        Ok(())
    }
}

/// Leaves `b` with seven files, so that the change compacts it.
const SETUP: &str = "CREATE TABLE a AS SELECT value AS n FROM range(4); CREATE TABLE b AS SELECT 1 AS n;
    BEGIN; INSERT INTO b VALUES (0); INSERT INTO b VALUES (0); INSERT INTO b VALUES (0);
    INSERT INTO b VALUES (0); INSERT INTO b VALUES (0); INSERT INTO b VALUES (0); COMMIT";
const CHANGE: &str = "BEGIN; UPDATE a SET n = 10 WHERE n = 0; INSERT INTO b VALUES (2); COMMIT";
const BEFORE: &str = "6 1";
const AFTER: &str = "16 3";

fn run(fs: &Faulty, folder: &Path, sql: &str) -> Result<u64> {
    OpenOptions::new().file_system(Arc::new(fs.clone())).open(folder)?.connect().execute(sql)
}

fn sums(folder: &Path) -> String {
    let sql = "SELECT concat_ws(' ', (SELECT sum(n) FROM a), (SELECT sum(n) FROM b))";
    let batch = Database::open(folder).unwrap().connect().query(sql).unwrap().next().unwrap().unwrap();
    array_value_to_string(batch.column(0), 0).unwrap()
}

/// Runs `sql` after `before` with each operation failing in turn, alone and with all that follow it.
fn fail_each_operation(before: &str, sql: &str, mut check: impl FnMut(Result<u64>, String)) {
    for keeps_failing in [false, true] {
        for failing in 0.. {
            let fs = Faulty::default();
            let folder = tempfile::tempdir().unwrap();
            run(&fs, folder.path(), before).unwrap();
            *fs.0.lock() =
                Faults { operations_before_failure: Some(failing), keeps_failing, ..Faults::default() };
            check(run(&fs, folder.path(), sql), sums(folder.path()));
            assert!(Database::check(folder.path()).unwrap().problems.is_empty(), "operation {failing}");
            if !fs.0.lock().failed {
                break;
            }
        }
    }
}

#[test]
fn whichever_operation_fails_the_database_is_the_old_or_the_new() {
    let mut seen = HashSet::new();
    fail_each_operation(SETUP, CHANGE, |outcome, state| {
        let committed = outcome
            .as_ref()
            .map_or_else(|error| error.to_string().contains("the commit is visible"), |_| true);
        assert_eq!(state, if committed { AFTER } else { BEFORE }, "{outcome:?}");
        seen.insert(state);
    });
    assert_eq!(seen.len(), 2);
}

#[test]
fn a_vacuum_that_fails_harms_nothing() {
    fail_each_operation(&format!("{SETUP}; {CHANGE}"), "VACUUM RETAIN 0 HOURS", |_, state| {
        assert_eq!(state, AFTER)
    });
}

/// An operation that fails with all that follow it is what a kill leaves too.
#[test]
fn an_erasure_that_is_cut_short_is_undone_or_finished_by_the_next_opening() {
    let mut seen = HashSet::new();
    for failing in 0.. {
        let fs = Faulty::default();
        let folder = tempfile::tempdir().unwrap();
        run(&fs, folder.path(), &format!("{SETUP}; {CHANGE}; UPDATE a SET n = n WHERE n = 10")).unwrap();
        *fs.0.lock() =
            Faults { operations_before_failure: Some(failing), keeps_failing: true, ..Faults::default() };
        let outcome = run(&fs, folder.path(), "ERASE FROM a WHERE n = 10");
        let state = sums(folder.path());
        let in_files =
            format!("FROM read_parquet('{}/data/*.parquet') WHERE n = 10", folder.path().display());
        if state != AFTER {
            let rows = Database::temporary().unwrap().connect().query(&in_files).unwrap();
            assert_eq!(
                (&*state, rows.map(|batch| batch.unwrap().num_rows()).sum()),
                ("6 3", 0),
                "operation {failing}"
            );
        }
        assert!(outcome.is_err() || state != AFTER, "operation {failing}");
        assert!(Database::check(folder.path()).unwrap().problems.is_empty(), "operation {failing}");
        seen.insert((outcome.is_ok(), state));
        if !fs.0.lock().failed {
            break;
        }
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn a_creation_that_fails_can_be_repeated() {
    for failing in 0.. {
        let fs = Faulty::default();
        let folder = tempfile::tempdir().unwrap();
        fs.0.lock().operations_before_failure = Some(failing);
        let _ = run(&fs, &folder.path().join("db"), "");
        run(&Faulty::default(), &folder.path().join("db"), SETUP).unwrap();
        if !fs.0.lock().failed {
            break;
        }
    }
}

#[test]
fn all_is_synced_before_a_commit_is_visible_and_the_commit_before_it_returns() {
    let fs = Faulty::default();
    let folder = tempfile::tempdir().unwrap();
    for sql in [SETUP, CHANGE] {
        run(&fs, &folder.path().join("new/db"), sql).unwrap();
        let faults = fs.0.lock();
        assert!(faults.at_risk.is_empty() && faults.unsynced_names.is_empty(), "{faults:#?}");
    }
}

#[derive(Debug, Clone)]
pub enum Operation {
    Create(PathBuf),
    Write(PathBuf, Vec<u8>),
    Sync(PathBuf),
    Link(PathBuf, PathBuf),
    Remove(PathBuf),
    SyncDir(PathBuf),
}
