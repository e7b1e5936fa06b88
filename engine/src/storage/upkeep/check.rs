//! Verifying every stored file against the manifests.

use std::collections::BTreeMap;

use crate::catalog::{StoredFile, tables_in};
use crate::common::{Error, Result};
use crate::storage::log::{Erasures, Folder, Manifest, Preamble, missing};

/// What [`Database::check`](crate::Database::check) found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CheckReport {
    /// The versions that are kept.
    pub versions: u64,
    /// The data files that they name.
    pub files: u64,
    /// The size of those.
    pub bytes: u64,
    /// Files that no version names: left by a crash, or being written now. They do no harm.
    pub unused_files: u64,
    /// One for each file that is missing, truncated or altered. Each names the file.
    pub problems: Vec<Error>,
}

/// A file, and the last version that needs it.
struct Need {
    file: StoredFile,
    table: String,
    table_id: u64,
    version: u64,
}

impl Folder {
    pub fn check(&self) -> Result<CheckReport> {
        // Read first, so that the listing has its version whatever is committed meanwhile.
        let last_commit = self.read_manifest(&self.last_commit_path());
        let (versions, _pin) = loop {
            let versions = self.versions()?;
            let oldest = *versions.first().ok_or_else(|| self.no_database())?;
            // Without the pin, a `VACUUM` at the same time would look like damage.
            match self.pin(oldest)? {
                None if self.versions()?.first() != Some(&oldest) => {}
                pin => break (versions, pin),
            }
        };
        versions.last().map_or(Ok(()), |&newest| self.check_format(newest))?;
        let mut report = CheckReport::default();
        let mut needs = BTreeMap::new();
        let mut expected = None;
        let mut erasures = Erasures::default();
        for &version in &versions {
            // One that was committed while the folder was being listed may have been passed over.
            for version in (expected.unwrap_or(version)..version).take(1).chain([version]) {
                match self.read_version(version) {
                    Ok(Some(manifest)) => {
                        report.versions += 1;
                        for table in tables_in(&manifest.catalog) {
                            let need = |file: &StoredFile| {
                                (
                                    file.name.clone(),
                                    Need {
                                        file: file.clone(),
                                        table: table.name.clone(),
                                        table_id: table.id,
                                        version,
                                    },
                                )
                            };
                            needs.extend(table.files().map(need));
                        }
                        erasures = manifest.erasures;
                    }
                    Ok(None) => report.problems.push(missing(&self.manifest_path(version))),
                    Err(problem) => report.problems.push(problem),
                }
            }
            expected = version.checked_add(1);
        }
        needs.retain(|_, need| !erasures.has_given_up(need.table_id, need.version));
        match last_commit {
            Ok(Some(Manifest { version, .. })) if Some(&version) > versions.last() => {
                report.problems.push(self.lost_commit(version))
            }
            // Damage to the newest manifest shows under both of its names.
            Err(problem) if report.problems.is_empty() => {
                report.problems.push(problem.advice("it may be removed"))
            }
            _ => {}
        }
        for Need { file, table, version, .. } in needs.values() {
            (report.files, report.bytes) = (report.files + 1, report.bytes.saturating_add(file.bytes));
            let owner = match Some(version) == versions.last() {
                true => format!("it belongs to table {table}"),
                false => format!("only earlier versions of table {table} need it, up to version {version}"),
            };
            report.problems.extend(self.verify(file).err().map(|problem| problem.advice(owner)));
        }
        report.unused_files =
            self.written_files()?.iter().filter(|(_, name)| !needs.contains_key(name)).count() as u64;
        Ok(report)
    }

    /// A newer format is no damage.
    fn check_format(&self, version: u64) -> Result<()> {
        let path = self.manifest_path(version);
        let preamble = self.fs.read(&path).ok().and_then(|content| Preamble::decode(&path, &content).ok());
        preamble.map_or(Ok(()), |preamble| preamble.check_is_known(&path))
    }
}
