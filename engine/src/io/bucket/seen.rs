//! Objects as they were when they were first opened.
//!
//! A database's files never change. Those of a reader are seen anew by each statement, and all its reads must then be of one version.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectMeta;
use object_store::path::Path as Key;
use parking_lot::Mutex;

use super::client::Client;

/// So many objects keep their starts, which then take up to 64 MiB.
const MOST_STARTS: usize = 256;
const MOST_OBJECTS: usize = 100_000;
/// After so many objects have been looked at one by one, the next thousand are listed.
const SINGLE_LOOKS: usize = 4;
const PAGE: usize = 1000;

pub(super) struct Seen {
    pub object: ObjectMeta,
    /// Its first range, if that is to be kept. Readers look at a file's start again and again.
    pub start: Option<OnceLock<Bytes>>,
}

impl Seen {
    pub fn new(object: ObjectMeta, keeps_start: bool) -> Arc<Self> {
        Arc::new(Self { object, start: keeps_start.then(OnceLock::new) })
    }
}

#[derive(Default)]
pub(super) struct SeenObjects(Mutex<State>);

#[derive(Default)]
struct State {
    kept: HashMap<Key, Arc<Seen>>,
    listed: HashMap<Key, ObjectMeta>,
    single_looks: usize,
}

impl SeenObjects {
    pub fn known(&self, key: &Key) -> Option<Arc<Seen>> {
        self.0.lock().kept.get(key).cloned()
    }

    pub fn keep(&self, client: &Arc<Client>, key: Key) -> io::Result<Arc<Seen>> {
        if let Some(known) = self.known(&key) {
            return Ok(known);
        }
        let listed = self.0.lock().listed.remove(&key);
        let object = listed.map_or_else(|| client.head(key.clone()), Ok)?;
        let kept = &mut self.0.lock().kept;
        if kept.len() >= MOST_OBJECTS {
            kept.clear();
        }
        let keeps_start = kept.len() < MOST_STARTS;
        Ok(kept.entry(key).or_insert_with(|| Seen::new(object, keeps_start)).clone())
    }

    /// For a reader that may go on to ask for many of the object's neighbours.
    pub fn keep_among_many(&self, client: &Arc<Client>, key: Key) -> io::Result<Arc<Seen>> {
        let is_time_to_list = {
            let mut state = self.0.lock();
            let is_new = !state.kept.contains_key(&key) && !state.listed.contains_key(&key);
            state.single_looks += usize::from(is_new);
            // Ever more rarely, in case the files lie so far apart that listing does not help.
            is_new && state.single_looks >= SINGLE_LOOKS && state.single_looks.is_power_of_two()
        };
        if is_time_to_list {
            let (folder, after) = (key.parent().unwrap_or_default(), key.clone());
            let page = client.start(|store| async move {
                store.list_with_offset(Some(&folder), &after).take(PAGE).try_collect::<Vec<_>>().await
            });
            // One may have the right to read and not to list.
            let page = page.wait().unwrap_or_default();
            let mut state = self.0.lock();
            if state.listed.is_empty() {
                state.single_looks = 0;
            }
            state.listed = page.into_iter().map(|object| (object.location.clone(), object)).collect();
        }
        self.keep(client, key)
    }
}
