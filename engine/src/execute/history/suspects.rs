//! The keys of a snapshot's records that have a field too many or too few.
//!
//! Such a record's first fields may not be its key. They are not believed if a good row has that key. A mirror must
//! also have it already. A history asks for less, since its outcome must not depend on what was loaded before, and a
//! corrected snapshot can undo its deletes.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use datafusion::common::ScalarValue;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::LogicalPlanBuilder as Plan;

use crate::bind::Load;
use crate::bind::value_name;
use crate::catalog::Table;
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::plans::{is_seen, join, pick, row_ids, scan, without};

/// They are kept in memory. A file with more is too damaged to delete by.
const MAX_RECORDS: usize = 10_000;

#[derive(Default)]
pub(super) struct Suspects {
    /// A record's number, a key that it may have, and its date.
    keys: Vec<RecordBatch>,
    /// Of each record.
    dates: Vec<ScalarValue>,
    beyond_limit: HashSet<ScalarValue>,
}

impl Suspects {
    /// `rows` rises, and repeats a row for each key that it may have. The last of the `columns` is the date.
    pub fn add(&mut self, rows: &UInt32Array, columns: Vec<ArrayRef>) -> Result<()> {
        let mut numbers = Vec::new();
        let is_full = self.dates.len() >= MAX_RECORDS;
        for same in rows.values().chunk_by(|a, b| a == b) {
            let date = ScalarValue::try_from_array(&columns[columns.len() - 1], numbers.len())?;
            numbers.extend(same.iter().map(|_| self.dates.len() as u64));
            if is_full { _ = self.beyond_limit.insert(date) } else { self.dates.push(date) }
        }
        if !rows.is_empty() && !is_full {
            let columns = [Arc::new(UInt64Array::from(numbers)) as ArrayRef].into_iter().chain(columns);
            let named = columns.enumerate().map(|(at, values)| (value_name(at), values, true));
            self.keys.push(RecordBatch::try_from_iter_with_nullable(named)?);
        }
        Ok(())
    }

    /// Those of the records that have no key which can be believed.
    pub async fn unplaced_dates(
        self,
        context: &Context,
        load: &Load,
        events: &Arc<Table>,
    ) -> Result<HashSet<ScalarValue>> {
        let Some(first) = self.keys.first() else { return Ok(HashSet::new()) };
        let rows = provider_as_source(Arc::new(MemTable::try_new(first.schema(), vec![self.keys])?));
        let mut in_events = load.value_positions(&load.rules.keys);
        let in_table: Vec<_> = in_events.iter().map(|&at| load.values[at]).collect();
        in_events.push(load.values.len());
        let own: Vec<_> = (1..=in_events.len()).collect();
        let mut known = Plan::scan("suspects", rows, None)?;
        if !load.keeps_record {
            known = pick(
                join(known, &own[..in_table.len()], scan(context, &load.table, None)?, &in_table)?,
                0..=own.len(),
            )?;
        }
        let sent = scan(context, events, None)?.filter(is_seen(events))?;
        let placed = row_ids(context, without(known, &own, sent, &in_events)?, 0).await?;
        let unplaced = (0..).zip(self.dates).filter(|(record, _)| !placed.contains(*record));
        Ok(unplaced.map(|(_, date)| date).chain(self.beyond_limit).collect())
    }
}
