//! The keys of a snapshot's records that have a field too many or too few.
//!
//! Such a record's first fields may not be its key. They are not believed if a good row has that key. A mirror must
//! also have it already. A history asks for less, since its outcome must not depend on what was loaded before, and a
//! corrected snapshot can undo its deletes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::LogicalPlanBuilder as Plan;

use crate::bind::Load;
use crate::bind::value_name;
use crate::catalog::Table;
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::plans::{is_seen, join, pick, scan, start};

/// They are kept in memory. A file with more is too damaged to delete by.
const MAX_RECORDS: u64 = 10_000;

#[derive(Default)]
pub(super) struct Suspects {
    /// A record's number, and a key that it may have.
    keys: Vec<RecordBatch>,
    records: u64,
}

impl Suspects {
    /// `rows` rises, and repeats a row for each key that it may have.
    pub fn add(&mut self, rows: &UInt32Array, keys: Vec<ArrayRef>) -> Result<()> {
        let mut numbers = Vec::new();
        for same in rows.values().chunk_by(|a, b| a == b) {
            self.records += 1;
            numbers.extend(same.iter().map(|_| self.records));
        }
        if !rows.is_empty() && self.records <= MAX_RECORDS {
            let columns = [Arc::new(UInt64Array::from(numbers)) as ArrayRef].into_iter().chain(keys);
            let named = columns.enumerate().map(|(at, values)| (value_name(at), values, true));
            self.keys.push(RecordBatch::try_from_iter_with_nullable(named)?);
        }
        Ok(())
    }

    /// Whether each record has a key that can be believed.
    pub async fn are_all_placed(self, context: &Context, load: &Load, events: &Arc<Table>) -> Result<bool> {
        let Some(first) = self.keys.first() else { return Ok(self.records == 0) };
        let rows = provider_as_source(Arc::new(MemTable::try_new(first.schema(), vec![self.keys])?));
        let in_events = load.value_positions(&load.rules.keys);
        let in_table: Vec<_> = in_events.iter().map(|&at| load.values[at]).collect();
        let own: Vec<_> = (1..=in_events.len()).collect();
        let among = |others: Plan, keys: &[usize]| {
            pick(join(Plan::scan("suspects", rows.clone(), None)?, &own, others, keys)?, 0..=own.len())
        };
        let known = match load.keeps_record {
            true => Plan::scan("suspects", rows.clone(), None)?,
            false => among(scan(context, &load.table, None)?, &in_table)?,
        };
        let sent = among(scan(context, events, None)?.filter(is_seen(events))?, &in_events)?;
        let placed = pick(
            Plan::from(Plan::except(known.alias("known")?.build()?, sent.alias("sent")?.build()?, false)?),
            [0],
        )?
        .distinct()?;
        Ok(start(context, placed).await?.count().await? == self.records)
    }
}
