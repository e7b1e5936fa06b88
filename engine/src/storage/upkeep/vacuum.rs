//! Removing old versions, and files that no version names.

use std::collections::HashSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::catalog::tables_in;
use crate::common::{Error, Result};
use crate::io::unless_missing;
use crate::storage::log::{NewFile, Store};

#[derive(Debug, Default)]
pub(crate) struct Vacuumed {
    pub versions: u64,
    /// Data files and drafts, and their size.
    pub files: u64,
    pub bytes: u64,
    /// The version that stays only because a transaction has it pinned.
    pub held_back_by: Option<u64>,
}

impl Store {
    /// Keeps each version that was the latest at some time within `retention`, and each file that is younger.
    ///
    /// Files are listed first, then the pins are tried, and then the manifests read. So a listed file's writer is
    /// either still seen by its pin, or has ended and is seen by its manifest.
    pub fn vacuum(&self, retention: Duration) -> Result<Vacuumed> {
        let cutoff = SystemTime::now().checked_sub(retention).unwrap_or(UNIX_EPOCH).max(UNIX_EPOCH);
        self.sweep(cutoff, Some(cutoff))
    }

    /// Removes what an `ERASE` has given up, and what killed writers have left, unless that has been done.
    pub fn finish_erasing(&self) -> Result<()> {
        let Some(token) = self.latest()?.erasures.token.as_ref().map(|name| self.folder.data().join(name))
        else {
            return Ok(());
        };
        if self.folder.fs.exists(&token).map_err(|cause| Error::io("look for", &token, cause))? {
            self.sweep(UNIX_EPOCH, None)?;
        }
        Ok(())
    }

    /// Removes the versions that were replaced by one time, and the unused files that were written by another.
    fn sweep(&self, replaced_by: SystemTime, written_by: Option<SystemTime>) -> Result<Vacuumed> {
        self.check_writable()?;
        let start = self.latest_unless_lost()?;
        let folder = &self.folder;
        let mut done = Vacuumed::default();
        let files = folder.written_files()?;
        let oldest_pinned = self.remove_versions(replaced_by, &mut done)?;
        // A power cut must not bring back a manifest whose files are gone.
        folder.sync_dir(&folder.manifests())?;

        let mut named = HashSet::new();
        let mut given_up = HashSet::new();
        let mut newest = self.latest()?.version;
        let mut version = folder.versions()?.first().map_or(newest, |&oldest| oldest.min(newest));
        while version <= newest {
            match folder.read_version(version)? {
                Some(manifest) => {
                    for table in tables_in(&manifest.catalog) {
                        let list = if start.erasures.has_given_up(table.id, version) {
                            &mut given_up
                        } else {
                            &mut named
                        };
                        list.extend(table.files().map(|file| file.name.clone()));
                    }
                    named.extend(manifest.erasures.token.filter(|_| version >= start.version));
                }
                // Another `VACUUM` has removed it, so a later one has taken over its files.
                None => newest = self.latest()?.version,
            }
            version += 1;
        }
        let erased_at = start.erasures.before.values().max().copied().unwrap_or(0);
        let mut may_hold_erased = false;
        for (path, name) in files.iter().filter(|(_, name)| !named.contains(name)) {
            let begun_at = NewFile::version_in(name).unwrap_or(0);
            let may_be_pending = oldest_pinned.is_some_and(|pinned| (pinned..=newest).contains(&begun_at));
            if may_be_pending && !given_up.contains(name) {
                may_hold_erased |= begun_at < erased_at;
                continue;
            }
            let facts =
                unless_missing(folder.fs.facts(path)).map_err(|cause| Error::io("look at", path, cause))?;
            let is_due = |written: SystemTime| {
                begun_at < erased_at || written_by.is_some_and(|cutoff| written <= cutoff)
            };
            if let Some((bytes, _)) = facts.filter(|(_, written)| is_due(*written)) {
                folder.remove(path)?;
                (done.files, done.bytes) = (done.files + 1, done.bytes + bytes);
            }
        }
        if let Some(token) = start.erasures.token.as_ref().filter(|_| !may_hold_erased) {
            folder.sync_dir(&folder.data())?;
            folder.remove(&folder.data().join(token))?;
        }
        Ok(done)
    }

    /// Goes oldest first, and removes none after one that stays. Returns the oldest that is pinned.
    fn remove_versions(&self, cutoff: SystemTime, done: &mut Vacuumed) -> Result<Option<u64>> {
        let folder = &self.folder;
        let newest = self.latest()?.version;
        let cutoff = chrono::DateTime::<chrono::Utc>::from(cutoff).timestamp_micros();
        let mut is_old = true;
        for &version in folder.versions()?.range(..=newest) {
            is_old = is_old
                && version < newest
                && folder.read_version(version + 1)?.is_none_or(|next| next.committed_at <= cutoff);
            match self.try_lock(version, is_old)? {
                Some(None) => {
                    done.held_back_by = is_old.then_some(version);
                    return Ok(Some(version));
                }
                Some(Some(_lock)) if is_old => {
                    folder.remove(&folder.manifest_path(version))?;
                    done.versions += 1;
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
