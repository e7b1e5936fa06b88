//! The future content of a folder in a bucket. Objects cannot be renamed, so they are copied into place.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};
use uuid::Uuid;

use super::address::Address;
use super::client::Client;
use super::leases::{LEASES, Lease};
use super::reading::ObjectStream;
use super::seen::Seen;
use super::upload::Upload;
use crate::io::file_system::{DRAFT_PREFIX, DraftFolder, Lock, WritableFile, not_empty, unless_missing};

/// Amazon copies no more in one request.
const MOST_COPIED: u64 = 5_000_000_000;

pub(super) struct BucketDraftFolder {
    client: Arc<Client>,
    folder: Key,
    draft: Key,
    path: PathBuf,
    _lease: Lease,
}

impl BucketDraftFolder {
    pub fn create(client: Arc<Client>, folder: Key, may_have_others: bool) -> io::Result<Self> {
        let lease = Lease::alone(&client, &folder.clone().join("export"))?;
        let lease = lease.ok_or_else(|| {
            io::Error::other("another export is writing there, or was killed less than five minutes ago")
        })?;
        for path in lease.lapsed() {
            client.delete(Address::of(path)?.key)?;
        }
        for child in client.children(&folder)? {
            match child.filename().unwrap_or_default() {
                LEASES => {}
                name if name.starts_with(DRAFT_PREFIX) => remove_below(&client, &child)?,
                name if !may_have_others => return Err(not_empty(name)),
                _ => {}
            }
        }
        let draft = folder.clone().join(format!("{DRAFT_PREFIX}{}", Uuid::new_v4().simple()));
        Ok(Self { path: client.url(&draft).into(), client, folder, draft, _lease: lease })
    }

    fn place_of(&self, drafted: &Key) -> Key {
        self.folder.parts().chain(drafted.prefix_match(&self.draft).into_iter().flatten()).collect()
    }

    fn copy(&self, object: ObjectMeta, to: Key) -> io::Result<()> {
        if object.size <= MOST_COPIED {
            return self.client.start(|store| async move { store.copy(&object.location, &to).await }).wait();
        }
        let mut upload = Upload::new(self.client.clone(), to);
        io::copy(
            &mut ObjectStream::new(self.client.clone(), Seen::new(object, false), 0..u64::MAX),
            &mut upload,
        )?;
        upload.close()
    }
}

impl DraftFolder for BucketDraftFolder {
    fn path(&self) -> &Path {
        &self.path
    }

    fn publish(self: Box<Self>, outdated: &[String]) -> io::Result<()> {
        let mut new = self.client.descendants(&self.draft, usize::MAX)?;
        // A log in a folder of its own comes after the files that it names.
        new.sort_by_key(|object| object.location.parts().count());
        let places: Vec<_> = new.iter().map(|object| self.place_of(&object.location)).collect();
        let mut entries: Vec<_> =
            self.client.children(&self.draft)?.iter().map(|it| self.place_of(it)).collect();
        for name in outdated {
            entries.push(Key::parse(format!("{}/{name}", self.folder)).map_err(io::Error::other)?);
        }
        new.into_iter().zip(&places).try_for_each(|(object, place)| self.copy(object, place.clone()))?;
        for entry in entries {
            let old = self.client.descendants(&entry, usize::MAX)?.into_iter().map(|object| object.location);
            old.filter(|key| !places.contains(key)).try_for_each(|key| self.client.delete(key))?;
        }
        Ok(())
    }
}

impl Drop for BucketDraftFolder {
    fn drop(&mut self) {
        // The next export removes what stays.
        let _ = remove_below(&self.client, &self.draft);
    }
}

fn remove_below(client: &Arc<Client>, folder: &Key) -> io::Result<()> {
    let objects = client.descendants(folder, usize::MAX)?;
    objects.into_iter().try_for_each(|object| unless_missing(client.delete(object.location)).map(drop))
}
