//! What has been decoded from stored files. They never change, so nothing goes stale.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::catalog::StoredFile;
use crate::common::Result;

#[derive(Debug)]
pub(crate) struct FileCache<T>(Mutex<HashMap<String, T>>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> FileCache<T> {
    const CAPACITY: usize = 4096;

    pub fn get_or_load(&self, file: &StoredFile, load: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.0.lock().get(&file.name) {
            return Ok(known.clone());
        }
        let loaded = load()?;
        let mut entries = self.0.lock();
        if entries.len() >= Self::CAPACITY {
            entries.clear();
        }
        entries.insert(file.name.clone(), loaded.clone());
        Ok(loaded)
    }
}
