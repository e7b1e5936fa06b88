//! The decoded columns that queries keep reading, or are likely to read next. Files never change, so nothing goes stale.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::HashMap;
use parking_lot::Mutex;

use super::decoded::Decoded;

/// Bounds the notes on columns that are not kept.
const MAX_NOTES: usize = 1 << 16;

/// A file's name, a row group and a column.
pub(super) type Key = (Arc<str>, usize, usize);

#[derive(Default)]
pub(crate) struct ColumnCache {
    most_bytes: usize,
    /// A smaller row group is decoded in no time.
    pub least_rows: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with the scan that used it last. Scans are numbered in rising order.
    kept: HashMap<Key, (Arc<Decoded>, u64)>,
    missed: HashMap<Key, u64>,
    bytes: usize,
}

pub(super) enum Lookup {
    Kept(Arc<Decoded>),
    WorthKeeping,
    Passing,
}

impl ColumnCache {
    pub fn new(most_bytes: usize, least_rows: usize) -> Self {
        Self { most_bytes, least_rows, state: Mutex::default() }
    }

    /// Each thread may be decoding a column while the cache is full.
    pub(super) fn most_column_bytes(&self) -> usize {
        self.most_bytes / 16
    }

    pub(super) fn has(&self, key: &Key) -> bool {
        self.state.lock().kept.contains_key(key)
    }

    /// A column is worth keeping if an earlier scan has read it too, or if that `costs_little` and there is room.
    pub(super) fn look_up(&self, key: &Key, scan: u64, costs_little: bool) -> Lookup {
        let mut state = self.state.lock();
        if let Some((column, used)) = state.kept.get_mut(key) {
            *used = scan;
            return Lookup::Kept(column.clone());
        }
        if state.missed.len() >= MAX_NOTES {
            state.missed.clear();
        }
        let earlier = state.missed.insert(key.clone(), scan).filter(|&earlier| earlier != scan);
        // Only what has lain unused since then makes way, or a table that does not fit would push itself out.
        while state.bytes >= self.most_bytes {
            let oldest = earlier.and_then(|earlier| {
                state.kept.iter().filter(|(_, (_, used))| *used < earlier).min_by_key(|(_, (_, used))| *used)
            });
            let Some(oldest) = oldest.map(|(key, _)| key.clone()) else { return Lookup::Passing };
            state.bytes -= state.kept.remove(&oldest).map_or(0, |(column, _)| column.bytes());
        }
        if costs_little || earlier.is_some() { Lookup::WorthKeeping } else { Lookup::Passing }
    }

    pub(super) fn keep(&self, key: Key, column: Arc<Decoded>, scan: u64) {
        let mut state = self.state.lock();
        state.missed.remove(&key);
        state.bytes += column.bytes();
        state.bytes -= state.kept.insert(key, (column, scan)).map_or(0, |(twin, _)| twin.bytes());
    }

    /// Whether a column that has just been written might be kept.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        bytes <= self.most_column_bytes() && self.state.lock().bytes + bytes <= self.most_bytes
    }

    /// Takes a column of a new file's only row group. It is the first to make way.
    pub fn keep_written(&self, file: &str, column: usize, values: ArrayRef) {
        if self.has_room_for(values.get_array_memory_size()) {
            self.keep((file.into(), 0, column), Arc::new(Decoded::Plain(values)), 0);
        }
    }

    /// Keeps a column under a second key, if it has it and there is room to count it twice.
    pub(super) fn share(&self, original: &Key, copy: Key) {
        let kept = self.state.lock().kept.get(original).cloned();
        if let Some((column, scan)) = kept.filter(|(column, _)| self.has_room_for(column.bytes())) {
            self.keep(copy, column, scan);
        }
    }

    /// Drops the columns of the files that `gone` lists, which it asks for only if it has any.
    pub fn forget<'a>(&self, gone: impl FnOnce() -> HashSet<&'a str>) {
        let mut state = self.state.lock();
        let gone = if state.kept.is_empty() { return } else { gone() };
        let dropped = state.kept.extract_if(|(file, ..), _| gone.contains(&**file));
        state.bytes -= dropped.map(|(_, (column, _))| column.bytes()).sum::<usize>();
    }

    pub fn clear(&self) {
        *self.state.lock() = State::default();
    }
}

impl fmt::Debug for ColumnCache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ColumnCache").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::Int64Array;

    use super::*;

    #[test]
    fn a_table_that_does_not_fit_keeps_a_part_and_yields_it_when_unused() {
        let column = Arc::new(Decoded::Plain(Arc::new(Int64Array::from(vec![0; 1000]))));
        let cache = ColumnCache::new(3 * column.bytes(), 0);
        let hits = |file: &str, scan| {
            let is_kept = |group: &usize| {
                let key = (file.into(), *group, 0);
                let found = cache.look_up(&key, scan, false);
                if let Lookup::WorthKeeping = found {
                    cache.keep(key, column.clone(), scan);
                }
                matches!(found, Lookup::Kept(_))
            };
            (0..5).filter(is_kept).count()
        };
        assert_eq!([1, 2, 3, 4].map(|scan| hits("a", scan)), [0, 0, 3, 3]);
        assert_eq!([5, 6, 7].map(|scan| hits("b", scan)), [0, 0, 3]);
        assert_eq!(hits("a", 8), 0);
    }

    #[test]
    fn written_columns_take_only_free_room_and_go_with_their_file() {
        let values: ArrayRef = Arc::new(Int64Array::from(vec![0; 1000]));
        let cache = ColumnCache::new(16 * values.get_array_memory_size(), 0);
        let kept = |file: &str| (0..10).filter(|&column| cache.has(&(file.into(), 0, column))).count();
        let write = |file| (0..10).for_each(|column| cache.keep_written(file, column, values.clone()));
        ["a", "b"].into_iter().for_each(write);
        assert_eq!(["a", "b"].map(kept), [10, 6]);
        cache.forget(|| ["a"].into());
        write("c");
        assert_eq!(["a", "b", "c"].map(kept), [0, 6, 10]);
    }
}
