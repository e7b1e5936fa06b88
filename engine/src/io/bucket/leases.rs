//! Locks where there are none. A lease is an object beside the locked one, which its holder writes again and again.
//!
//! Each side writes its own lease and then lists the others, so of two that come at once, at least one sees the other.
//! Ages are told by the store's own clock.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fmt, io, thread};

use bytes::Bytes;
use object_store::ObjectStoreExt;
use object_store::path::Path as Key;
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use uuid::Uuid;

use super::client::Client;
use crate::io::file_system::Lock;
use crate::io::unfinished::Unfinished;

/// The folder of the leases on its neighbours.
pub(super) const LEASES: &str = ".leases";
/// After this, others take a holder for dead.
const TERM: Duration = Duration::from_secs(300);
/// After this, a holder no longer relies on its lease.
const TRUSTED: Duration = Duration::from_secs(150);
const RENEWAL: Duration = Duration::from_secs(30);
const SHARED: &str = "shared";
const ALONE: &str = "alone";

pub(super) struct Lease {
    client: Arc<Client>,
    folder: Key,
    key: Key,
    /// When the last renewal began. `None` once there has been a gap.
    renewed: Arc<Mutex<Option<Moment>>>,
    renewing: AbortHandle,
    lapsed: Vec<PathBuf>,
    _listed: Unfinished,
}

/// One clock stands still while the machine sleeps, and the other can be set back.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn is_recent(self) -> bool {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default()) < TRUSTED
    }
}

pub(super) fn leases_beside(object: &Key) -> Key {
    object.parent().unwrap_or_default().join(LEASES)
}

impl Lease {
    pub fn shared(client: &Arc<Client>, object: &Key) -> io::Result<Self> {
        let mut lease = Self::write(client, object, SHARED)?;
        // Whoever has it alone may be about to remove it.
        for _ in 0..100 {
            if !lease.has_rival(object, &[ALONE])? {
                return Ok(lease);
            }
            thread::sleep(Duration::from_millis(100));
        }
        Err(io::Error::other("a VACUUM has it locked, or was killed less than five minutes ago"))
    }

    pub fn alone(client: &Arc<Client>, object: &Key) -> io::Result<Option<Self>> {
        let mut lease = Self::write(client, object, ALONE)?;
        Ok((!lease.has_rival(object, &[SHARED, ALONE])?).then_some(lease))
    }

    /// Nobody heeds it, so its holder's death keeps nobody out. It is written only to learn the store's time.
    pub fn probing(client: &Arc<Client>, object: &Key) -> io::Result<Option<Self>> {
        let mut lease = Self::write(client, object, "probing")?;
        Ok((!lease.has_rival(object, &[SHARED, ALONE])?).then_some(lease))
    }

    fn write(client: &Arc<Client>, object: &Key, kind: &str) -> io::Result<Self> {
        let folder = leases_beside(object);
        let name = format!("{}.{kind}.{}", object.filename().unwrap_or_default(), Uuid::new_v4().simple());
        let key = folder.clone().join(name);
        let listed = Unfinished::elsewhere(client.url(&key).as_ref(), {
            let (client, key) = (client.clone(), key.clone());
            move || drop(client.delete(key.clone()))
        });
        let renewed = Arc::new(Mutex::new(Some(Moment::now())));
        client.put(key.clone(), Bytes::new())?;
        let (own, last) = (key.clone(), renewed.clone());
        let renewing = client.in_background(|store| async move {
            loop {
                tokio::time::sleep(RENEWAL).await;
                let start = Moment::now();
                if store.put(&own, Bytes::new().into()).await.is_ok() {
                    let mut last = last.lock();
                    *last = last.filter(|last| last.is_recent()).map(|_| start);
                }
            }
        });
        Ok(Self {
            client: client.clone(),
            folder,
            key,
            renewed,
            renewing,
            lapsed: Vec::new(),
            _listed: listed,
        })
    }

    fn has_rival(&mut self, object: &Key, kinds: &[&str]) -> io::Result<bool> {
        let all = self.client.descendants(&self.folder, usize::MAX)?;
        let own = all.iter().find(|lease| lease.location == self.key);
        let now =
            own.ok_or_else(|| io::Error::other("the store's listing lacks an object that it has taken"))?;
        let start =
            |kind| self.folder.clone().join(format!("{}.{kind}.", object.filename().unwrap_or_default()));
        let starts: Vec<_> = kinds.iter().map(start).collect();
        let is_rival =
            |key: &Key| *key != self.key && starts.iter().any(|it| key.as_ref().starts_with(it.as_ref()));
        let (lapsed, held): (Vec<_>, Vec<_>) = (all.iter().filter(|lease| is_rival(&lease.location)))
            .partition(|lease| lease.last_modified + TERM < now.last_modified);
        self.lapsed = lapsed.iter().map(|lease| self.client.url(&lease.location).into()).collect();
        Ok(!held.is_empty())
    }
}

impl Lock for Lease {
    fn is_held(&self) -> bool {
        self.renewed.lock().is_some_and(Moment::is_recent)
    }

    fn lapsed(&self) -> &[PathBuf] {
        &self.lapsed
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewing.abort();
        // One that stays runs out.
        let _ = self.client.delete(self.key.clone());
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Lease").field(&self.key).finish()
    }
}

/// For a reader that has no right to write one.
#[derive(Debug)]
pub(super) struct NoLease;

impl Lock for NoLease {
    fn is_held(&self) -> bool {
        false
    }
}
