//! The changes to a table's rows that folding a chunk has found.

use datafusion::arrow::array::Array;

use super::chunk::{Chunk, Entry, Time, Values};
use super::counts::Counts;
use super::event::Event;
use crate::storage::RowIds;

/// What is to be removed, and the rows and events that one chunk adds.
#[derive(Default)]
pub(super) struct Output {
    pub next_key: i64,
    pub removed_rows: RowIds,
    pub forgotten: RowIds,
    pub rows: Vec<NewRow>,
    pub events: Vec<Event>,
    /// Each version that is gone, and the one that has taken it in.
    pub retired: Vec<(Entry, Option<Entry>)>,
}

impl Output {
    pub fn remove_row(&mut self, chunk: &Chunk, row: Entry) {
        self.removed_rows.insert(chunk.row_ids.value(row as usize));
    }

    pub fn retire(&mut self, chunk: &Chunk, row: Entry, successor: Option<Entry>, counts: &mut Counts) {
        self.remove_row(chunk, row);
        counts.deleted += 1;
        if chunk.surrogate_keys.is_valid(row as usize) {
            self.retired.push((row, successor));
            counts.retired += 1;
        }
    }

    pub fn replace_row(
        &mut self,
        chunk: &Chunk,
        old: Option<Entry>,
        values: &Values,
        start: Time,
        end: Option<Time>,
    ) {
        old.into_iter().for_each(|old| self.remove_row(chunk, old));
        let surrogate_key = match old.map(|old| old as usize) {
            Some(old) if chunk.surrogate_keys.is_valid(old) => chunk.surrogate_keys.value(old),
            _ => self.next_key,
        };
        if surrogate_key == self.next_key && chunk.load.rules.keeps_versions {
            self.next_key += 1;
        }
        self.rows.push(NewRow { values: values.clone(), surrogate_key, start, end });
    }

    pub fn record(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn forget(&mut self, chunk: &Chunk, event: Entry) {
        self.forgotten.insert(chunk.row_ids.value(event as usize));
    }
}

pub(super) struct NewRow {
    pub values: Values,
    pub surrogate_key: i64,
    pub start: Time,
    pub end: Option<Time>,
}
