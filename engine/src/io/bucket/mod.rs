//! Files in a bucket of S3, Google Cloud Storage or Azure, through `object_store`.
//!
//! A bucket has no folders, links or locks. A folder is the start of a name, a link is a put on condition that the name is
//! free, and a lock is a lease. Whatever it has taken is durable.

mod address;
mod client;
mod credentials;
mod draft_folder;
mod leases;
mod reading;
mod seen;
mod upload;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use chrono::SubsecRound;
use glob::{MatchOptions, Pattern};
use object_store::path::Path as Key;
use parking_lot::Mutex;
use uuid::Uuid;

use self::address::Address;
pub use self::address::is_url;
use self::client::Client;
use self::draft_folder::BucketDraftFolder;
use self::leases::{LEASES, Lease, NoLease, leases_beside};
use self::reading::{ObjectFile, ObjectStream};
use self::seen::SeenObjects;
use self::upload::Upload;
use super::file_system::{
    DraftFile, DraftFolder, FileLock, FileSystem, PathKind, ReadableFile, Stream, WritableFile,
    unless_missing,
};

/// For the paths of one bucket.
#[derive(Default)]
pub(super) struct Bucket {
    /// The one that it first had, so that an open database stays where it is though the environment changes.
    client: Mutex<Option<Arc<Client>>>,
    seen: SeenObjects,
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Bucket")
    }
}

impl Bucket {
    fn find(&self, path: &Path) -> io::Result<(Arc<Client>, Key)> {
        let address = Address::of(path)?;
        let mut known = self.client.lock();
        let client = known.clone().map_or_else(|| Client::of(&address), Ok)?;
        *known = Some(client.clone());
        Ok((client, address.key))
    }
}

impl FileSystem for Bucket {
    fn has_folders(&self) -> bool {
        false
    }

    fn create_dir(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        self.find(path).map(|(client, key)| Box::new(Upload::new(client, key).with_fresh_key()) as _)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>> {
        let (client, key) = self.find(path)?;
        Ok(Box::new(ObjectFile::new(client.clone(), self.seen.keep(&client, key)?.object.clone())))
    }

    fn stream(&self, path: &Path, expected: Range<u64>) -> io::Result<Stream> {
        let (client, key) = self.find(path)?;
        Ok(Box::new(ObjectStream::new(client.clone(), self.seen.keep(&client, key)?, expected)))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.find(path).and_then(|(client, key)| client.get(key)).map(Vec::from)
    }

    fn kind(&self, path: &Path) -> io::Result<PathKind> {
        let (client, key) = self.find(path)?;
        let found = if key.as_ref().is_empty() {
            None
        } else {
            unless_missing(self.seen.keep_among_many(&client, key.clone()))?
        };
        match found.map(|found| found.object.size) {
            Some(size @ 1..) => Ok(PathKind::File { size }),
            // Some stores show a folder as an empty object.
            _ if !client.descendants(&key, 1)?.is_empty() || key.as_ref().is_empty() => Ok(PathKind::Folder),
            Some(size) => Ok(PathKind::File { size }),
            None => Err(io::Error::new(io::ErrorKind::NotFound, "there is no such object")),
        }
    }

    fn matching(&self, pattern: &Pattern) -> io::Result<Vec<PathBuf>> {
        let written = pattern.as_str();
        Address::of(written.as_ref())?;
        let fixed = &written[..written.find(['*', '?', '[']).unwrap_or(written.len())];
        let folder = &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)];
        let (client, key) = self.find(folder.as_ref())?;
        let keys = match written[folder.len()..].contains('/') {
            true => client.descendants(&key, usize::MAX)?.into_iter().map(|object| object.location).collect(),
            false => client.children(&key)?,
        };
        let below = keys.iter().filter_map(|found| found.as_ref().strip_prefix(key.as_ref()));
        let urls = below.map(|rest| format!("{folder}{}", rest.trim_start_matches('/')));
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut found: Vec<_> =
            urls.filter(|url| pattern.matches_with(url, options)).map(PathBuf::from).collect();
        found.sort();
        Ok(found)
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(unless_missing(self.facts(path))?.is_some())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let (client, key) = self.find(path)?;
        let children = client.children(&key)?;
        Ok(children.iter().filter_map(Key::filename).filter(|name| *name != LEASES).map(Into::into).collect())
    }

    fn check_links(&self, beside: &Path) -> io::Result<()> {
        let (client, key) = self.find(beside)?;
        if client.heeds_conditions.get().is_some() {
            return Ok(());
        }
        let probe = leases_beside(&key).join(format!("probe.{}", Uuid::new_v4().simple()));
        client.put_new(&probe, &Bytes::from("first"))?;
        let second = client.put_new(&probe, &Bytes::from("second"));
        client.delete(probe)?;
        match second {
            Err(taken) if taken.kind() == io::ErrorKind::AlreadyExists => {
                client.heeds_conditions.get_or_init(|| ());
                Ok(())
            }
            Err(cause) => Err(cause),
            Ok(()) => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "the store ignores the condition If-None-Match, so two writers could lose each other's commits",
            )),
        }
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        self.check_links(new)?;
        let (client, key) = self.find(new)?;
        client.put_new(&key, &self.read(existing)?.into()).map_err(|failure| match failure.kind() {
            io::ErrorKind::Other => io::Error::other(format!(
                "the commit may have been made all the same, so look for this version in SHOW VERSIONS before you try again ({failure})"
            )),
            _ => failure,
        })
    }

    fn rename(&self, old: &Path, new: &Path) -> io::Result<()> {
        let (client, key) = self.find(new)?;
        client.put(key, self.read(old)?.into()).and_then(|()| self.remove(old))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.find(path).and_then(|(client, key)| client.delete(key))
    }

    fn sync_dir(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)> {
        let (client, key) = self.find(path)?;
        let object =
            self.seen.known(&key).map_or_else(|| client.head(key), |seen| Ok(seen.object.clone()))?;
        // A listing may tell the time more exactly than a look at the object does.
        Ok((object.size, object.last_modified.trunc_subsecs(0).into()))
    }

    fn tag(&self, path: &Path) -> io::Result<Option<String>> {
        let (client, key) = self.find(path)?;
        Ok(self.seen.keep(&client, key)?.object.e_tag.as_ref().map(|tag| tag.trim_matches('"').into()))
    }

    fn lock_shared(&self, path: &Path) -> io::Result<FileLock> {
        match self.find(path).and_then(|(client, key)| Lease::shared(&client, &key)) {
            Err(refusal) if refusal.kind() == io::ErrorKind::PermissionDenied => Ok(Box::new(NoLease)),
            lease => Ok(Box::new(lease?)),
        }
    }

    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>> {
        let (client, key) = self.find(path)?;
        Ok(Lease::alone(&client, &key)?.map(|lease| Box::new(lease) as _))
    }

    fn probe_lock(&self, path: &Path) -> io::Result<Option<FileLock>> {
        let (client, key) = self.find(path)?;
        Ok(Lease::probing(&client, &key)?.map(|lease| Box::new(lease) as _))
    }

    fn draft_file(&self, path: &Path) -> io::Result<Box<dyn DraftFile>> {
        let (client, key) = self.find(path)?;
        if key.as_ref().is_empty() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::other("that is a folder, and no file"));
        }
        Ok(Box::new(Upload::new(client, key)))
    }

    fn draft_folder(&self, path: &Path, may_have_others: bool) -> io::Result<Box<dyn DraftFolder>> {
        let (client, key) = self.find(path)?;
        Ok(Box::new(BucketDraftFolder::create(client, key, may_have_others)?))
    }
}
