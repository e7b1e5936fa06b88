//! Committing a transaction's changes as the next version.
//!
//! A writer that finds the number taken puts its changes on top of the winner's and tries again, unless they conflict.

use std::sync::Arc;

use super::log::{Manifest, PendingFile, Store, rebase};
use super::upkeep::compact_appended;
use super::views::settle_views;
use crate::catalog::{Catalog, stored_files};
use crate::common::{Error, ErrorKind, Result};
use crate::io::Pin;

impl Store {
    /// Makes the difference between `base` and `changed` the next version. Of the new `files`, it keeps those that
    /// this version names. The earlier versions of the tables with the ids `given_up` end here.
    /// The caller has `base` pinned, so `VACUUM` frees no number after it.
    pub(super) fn commit(
        self: &Arc<Self>,
        base: &Manifest,
        changed: &Catalog,
        files: &mut [PendingFile],
        given_up: &[u64],
        pins: &[&Pin],
    ) -> Result<()> {
        self.check_writable()?;
        let folder = &self.folder;
        // Outside the lock, so that a small commit does not wait for a large one's disk.
        files.iter_mut().try_for_each(PendingFile::wait_until_synced)?;
        let _committing = self.committing.lock();
        let (manifest, draft) = loop {
            let latest = self.latest_unless_lost()?;
            if latest.emptied_at > base.version {
                return Err(self.replaced());
            }
            let mut catalog = rebase(&base.catalog, changed, &latest.catalog)?;
            let mut merged = compact_appended(self, &latest.catalog, &mut catalog)?;
            merged.extend(self.settle_loads(&mut catalog, latest.version + 1)?);
            settle_views(&mut catalog, latest.version + 1, base);
            let mut manifest = latest.followed_by(catalog);
            let mut token =
                (!given_up.is_empty()).then(|| self.new_data_file("erasing")?.finish(0)).transpose()?;
            if let Some((file, _)) = &token {
                manifest.erasures.before.extend(given_up.iter().map(|&id| (id, latest.version + 1)));
                manifest.erasures.token = Some(file.name.clone());
            }
            let named = stored_files(&manifest.catalog);
            let mut needed: Vec<_> =
                files.iter_mut().chain(&mut merged).filter(|file| named.contains_key(&*file.name)).collect();
            needed.extend(token.iter_mut().map(|(_, pending)| pending));
            needed.iter_mut().try_for_each(|file| file.wait_until_synced())?;
            if !needed.is_empty() {
                folder.sync_dir(&folder.data())?;
            }
            let draft = folder.write_draft(&manifest)?;
            if !pins.iter().all(|pin| pin.is_held()) {
                let why = "write conflict: the transaction's lease could not be kept up, so VACUUM may have removed its files; nothing was written, try again";
                return Err(Error::new(ErrorKind::Conflict, why));
            }
            // Even a link that reports an error may have been made, so from here the files must stay.
            needed.iter_mut().for_each(|file| file.keep = true);
            if folder.publish(&draft, manifest.version)? {
                let earlier =
                    || stored_files(&latest.catalog).into_keys().chain(files.iter().map(|file| &*file.name));
                self.columns.forget(|| earlier().filter(|name| !named.contains_key(name)).collect());
                break (manifest, draft);
            }
            needed.iter_mut().for_each(|file| file.keep = false);
        };
        let visible = |error: Error| error.context("the commit is visible, but may not survive a power cut");
        // The number may have been free only because the database was overwritten a moment ago.
        if !folder.has_version(manifest.version - 1).map_err(visible)? {
            folder.remove(&folder.manifest_path(manifest.version))?;
            return Err(self.replaced());
        }
        folder.sync_dir(&folder.manifests()).map_err(visible)?;
        folder.note_last_commit(draft);
        let mut seen = self.newest_seen.lock();
        if seen.version < manifest.version {
            *seen = Arc::new(manifest);
        }
        Ok(())
    }

    fn replaced(&self) -> Error {
        let root = self.root().display();
        let message = format!("write conflict: the database in {root} was replaced; nothing was written");
        Error::new(ErrorKind::Conflict, message)
    }
}
