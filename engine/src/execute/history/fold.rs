//! Takes the sorted entries key by key, and writes what changes. One thread does it, so that new surrogate keys follow
//! the order of key and time.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, BooleanArray, Int64Array, RecordBatch, UInt32Array, make_comparator,
};
use datafusion::arrow::compute::{SortOptions, concat_batches, partition, take};

use super::calendar::Calendar;
use super::chunk::{Chunk, Entry};
use super::counts::Counts;
use super::event::Event;
use super::output::{NewRow, Output};
use super::timeline::Timeline;
use super::versions::Versions;
use crate::bind::Load;
use crate::catalog::Subtable;
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::query::Sink;
use crate::storage::{Change, RowIds, TableWriter};

pub(super) struct Fold {
    load: Arc<Load>,
    calendar: Option<Arc<Calendar>>,
    /// The entries of the last key so far, which the next batch may add to.
    waiting: Vec<RecordBatch>,
    counts: Counts,
    output: Output,
    row_writer: TableWriter,
    event_writer: TableWriter,
    retired_writer: TableWriter,
}

impl Fold {
    pub fn new(context: &Context, load: Arc<Load>, calendar: Option<Arc<Calendar>>) -> Self {
        let writer = |subtable| {
            let writer = context.writer(load.persistence, load.subtable(subtable));
            if load.is_preview { writer.only_checking() } else { writer }
        };
        let next_key = load.table.history.as_ref().map_or(0, |history| history.next_key);
        Self {
            row_writer: writer(Subtable::Rows),
            event_writer: writer(Subtable::Events),
            retired_writer: writer(Subtable::Retired),
            load,
            calendar,
            waiting: Vec::new(),
            counts: Counts::default(),
            output: Output { next_key, ..Output::default() },
        }
    }

    /// Also gives the next surrogate key. The change to the table's own rows comes first.
    pub fn into_changes(self) -> Result<(Counts, i64, Vec<Change>)> {
        let Output { next_key, removed_rows, forgotten, .. } = self.output;
        let changes = vec![
            Change { subtable: Subtable::Rows, deleted: removed_rows, written: self.row_writer.finish()? },
            Change { subtable: Subtable::Events, deleted: forgotten, written: self.event_writer.finish()? },
            Change {
                subtable: Subtable::Retired,
                deleted: RowIds::new(),
                written: self.retired_writer.finish()?,
            },
        ];
        Ok((self.counts, next_key, changes))
    }

    fn keys(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.load
            .value_positions(&self.load.rules.keys)
            .into_iter()
            .map(|key| batch.column(key).clone())
            .collect()
    }

    fn fold_waiting(&mut self) -> Result<()> {
        let waiting = mem::take(&mut self.waiting);
        let Some(first) = waiting.first() else { return Ok(()) };
        let batch = concat_batches(first.schema_ref(), &waiting)?;
        let load = self.load.clone();
        let calendar = self.calendar.clone();
        let chunk = Chunk::new(&load, calendar.as_deref(), &batch)?;
        let mut timeline = Timeline::default();
        let mut versions = Versions::default();
        for key in partition(&self.keys(&batch))?.ranges() {
            let gathered = timeline.gather(
                &chunk,
                key.start as Entry..key.end as Entry,
                calendar.as_deref(),
                &mut self.counts,
            );
            gathered.map_err(|error| error.context(format!("table {}", load.table.name)))?;
            versions.write_changes(&chunk, &timeline, &mut self.output, &mut self.counts);
        }
        self.row_writer.write(&row_columns(&chunk, &mem::take(&mut self.output.rows))?)?;
        let (gone, successors): (Vec<_>, Vec<_>) = self.output.retired.drain(..).unzip();
        let [gone, successors] =
            [gone.into(), UInt32Array::from(successors)].map(|rows| take(chunk.surrogate_keys, &rows, None));
        self.retired_writer.write(&[gone?, successors?])?;
        self.event_writer.write(&event_columns(&chunk, &mem::take(&mut self.output.events))?)
    }

    fn continues_last_key(&self, batch: &RecordBatch) -> Result<bool> {
        let Some(before) = self.waiting.last() else { return Ok(false) };
        for (earlier, later) in self.keys(before).iter().zip(self.keys(batch)) {
            if make_comparator(earlier, &later, SortOptions::default())?(earlier.len() - 1, 0).is_ne() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Sink for Fold {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let Some(last_key) = partition(&self.keys(batch))?.ranges().pop() else { return Ok(()) };
        if last_key.start > 0 || !self.continues_last_key(batch)? {
            self.waiting.push(batch.slice(0, last_key.start));
            self.fold_waiting()?;
        }
        self.waiting.push(batch.slice(last_key.start, last_key.len()));
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.fold_waiting()
    }
}

fn pick(column: &ArrayRef, entries: impl Iterator<Item = Entry>) -> Result<ArrayRef> {
    Ok(take(column, &UInt32Array::from_iter_values(entries), None)?)
}

fn row_columns(chunk: &Chunk, rows: &[NewRow]) -> Result<Vec<ArrayRef>> {
    let mut columns = Vec::new();
    for ((value, column), &position) in chunk.values.iter().enumerate().zip(&chunk.load.values) {
        columns.push((position, pick(column, rows.iter().map(|row| row.values.entry(value)))?));
    }
    if let Some(positions) = chunk.load.bookkeeping {
        columns.extend(positions.into_iter().zip([
            Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.surrogate_key))) as ArrayRef,
            pick(&chunk.times, rows.iter().map(|row| row.start))?,
            pick(&chunk.times, rows.iter().map(|row| row.end.unwrap_or(chunk.end_of_time())))?,
            Arc::new(BooleanArray::from(rows.iter().map(|row| row.end.is_none()).collect::<Vec<_>>())),
        ]));
    }
    columns.sort_by_key(|(position, _)| *position);
    Ok(columns.into_iter().map(|(_, column)| column).collect())
}

/// Of a delete, only the key is kept.
fn event_columns(chunk: &Chunk, events: &[Event]) -> Result<Vec<ArrayRef>> {
    let entries = |entry: fn(&Event) -> Option<Entry>| events.iter().map(entry).collect::<UInt32Array>();
    let all = entries(|event| Some(event.entry));
    let upserts = entries(|event| (!event.deletes).then_some(event.entry));
    let mut columns = Vec::new();
    for (value, column) in chunk.values.iter().enumerate() {
        columns.push(take(column, if chunk.keys.contains(&value) { &all } else { &upserts }, None)?);
    }
    columns.push(pick(&chunk.times, events.iter().map(|event| event.time))?);
    for term in chunk.ties {
        columns.push(take(term, &entries(|event| event.ties), None)?);
    }
    columns.push(Arc::new(BooleanArray::from(
        events.iter().map(|event| Some(event.deletes).filter(|_| !event.is_unseen)).collect::<Vec<_>>(),
    )));
    Ok(columns)
}
