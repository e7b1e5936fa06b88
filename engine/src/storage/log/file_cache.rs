//! What has been decoded from stored files. They never change, so nothing goes stale.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::common::Result;

#[derive(Debug)]
pub(crate) struct FileCache<T, const CAPACITY: usize = 4096>(Mutex<HashMap<String, T>>);

impl<T, const CAPACITY: usize> Default for FileCache<T, CAPACITY> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone, const CAPACITY: usize> FileCache<T, CAPACITY> {
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn get_or_load(&self, name: &str, load: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.0.lock().get(name) {
            return Ok(known.clone());
        }
        let loaded = load()?;
        let mut entries = self.0.lock();
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        entries.insert(name.into(), loaded.clone());
        Ok(loaded)
    }
}
