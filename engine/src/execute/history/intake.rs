//! Computes the source once, and casts its rows to events. Bad rows are set aside here, if the statement says so.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringViewArray, UInt32Array, new_null_array,
};
use datafusion::arrow::compute::{filter, take, take_arrays};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;

use super::stage::{Staged, stage};
use super::suspects::Suspects;
use crate::bind::Load;
use crate::catalog::{Persistence, Subtable, Table};
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::query::{Query, Sink};
use crate::execute::rejects::{Faults, RejectFilter, Rejected, earlier_rejects};
use crate::formats::{MISCOUNT, Note};
use crate::storage::TableWriter;

/// The longest key that is looked for at the start of a damaged record.
const MAX_KEY_CHARACTERS: usize = 40;

pub(super) struct Intake {
    /// A snapshot's rejected row leaves an event behind that has only its key, and NULL for whether it deletes.
    pub staged: Staged,
    pub accepted: u64,
    pub rejected: Rejected,
    /// The dates of the snapshots with a rejected row that has no legible key. NULL stands for all.
    pub blind: HashSet<ScalarValue>,
}

pub(super) async fn take_in(context: &Context, load: &Load, source: LogicalPlan) -> Result<Intake> {
    let events = load.subtable(Subtable::Events);
    let Some(rejects) = &load.rejects else {
        let staged = stage(context, source, &events).await?;
        return Ok(Intake {
            accepted: staged.table.live_rows(),
            staged,
            rejected: Rejected::default(),
            blind: HashSet::new(),
        });
    };
    let query = Query::new(context, source, Vec::new()).await?;
    let writer = || context.writer(Persistence::Temporary, events.clone());
    let earlier = Arc::new(earlier_rejects(rejects, context)?);
    let sifter = || {
        Ok(Sifter {
            events: events.clone(),
            is_required: load
                .values
                .iter()
                .map(|&at| !load.table.columns[at].nullable && !load.rules.ignores_nulls)
                .collect(),
            keys: load.value_positions(&load.rules.keys),
            is_snapshot: load.rules.from_snapshots,
            is_mirror: !load.keeps_record,
            reject_filter: RejectFilter::new(rejects, context).except(earlier.clone()),
            writer: writer(),
            accepted: 0,
            blind: HashSet::new(),
            suspects: Suspects::default(),
        })
    };
    let mut all = writer();
    let mut reject_filters = Vec::new();
    let mut accepted = 0;
    let mut blind = HashSet::new();
    let mut suspects = Vec::new();
    for share in query.drain(sifter).await? {
        all.extend(share.writer)?;
        reject_filters.push(share.reject_filter);
        suspects.push(share.suspects);
        accepted += share.accepted;
        blind.extend(share.blind);
    }
    let staged = Staged::new(all.finish()?, &events);
    for share in suspects {
        blind.extend(share.unplaced_dates(context, load, &staged.table).await?);
    }
    Ok(Intake { staged, accepted, rejected: Rejected::gather(reject_filters)?, blind })
}

struct Sifter {
    events: Arc<Table>,
    /// For each value, whether a row that is no delete must have it.
    is_required: Vec<bool>,
    keys: Vec<usize>,
    is_snapshot: bool,
    is_mirror: bool,
    reject_filter: RejectFilter,
    writer: TableWriter,
    accepted: u64,
    blind: HashSet<ScalarValue>,
    suspects: Suspects,
}

impl Sink for Sifter {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut faults = Faults::default();
        let width = self.is_required.len();
        let clause = if self.is_snapshot { "AS OF" } else { "SEQUENCE BY" };
        let name = |at: usize| if at < width { &self.events.columns[at].name } else { clause };
        let fit = |(at, column)| faults.fit(column, name(at), batch.column(at));
        let columns = self.events.columns.iter().enumerate().map(fit).collect::<Result<Vec<_>>>()?;
        let Some((deletes, rest)) = columns.split_last() else { return Ok(()) };
        let is_upsert = |row: usize| deletes.is_null(row) || !deletes.as_boolean().value(row);
        for (at, values) in
            rest.iter().enumerate().filter(|(at, _)| self.is_required.get(*at) != Some(&false))
        {
            faults.require(name(at), values, |row| at >= width || is_upsert(row));
        }
        let is_good = self.reject_filter.split_off_bad_rows(batch, faults)?;
        self.accepted += is_good.true_count() as u64;
        self.writer
            .write(&columns.iter().map(|values| filter(values, &is_good)).collect::<Result<Vec<_>, _>>()?)?;
        if self.is_snapshot && is_good.false_count() > 0 {
            self.keep_starts(batch, &columns, &is_good)?;
            self.keep_keys(&columns, &is_good)
        } else {
            Ok(())
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.reject_filter.finish()?;
        self.writer.close_file()
    }
}

impl Sifter {
    /// In a record that could not be cut into fields, a key of text may have run into the next field or been cut in two.
    /// So each start of the record counts as a key.
    fn keep_starts(
        &mut self,
        batch: &RecordBatch,
        columns: &[ArrayRef],
        is_good: &BooleanArray,
    ) -> Result<()> {
        let note = |note: Note| {
            batch.column(batch.num_columns() - Note::ALL.len() + note as usize).as_string_view_opt()
        };
        let (Some(raw), Some(errors)) = (note(Note::Raw), note(Note::Errors)) else { return Ok(()) };
        let date = self.is_required.len();
        // Two stray quotes make one record of all the rows between them.
        for row in (!is_good.values())
            .set_indices()
            .filter(|&row| raw.is_valid(row) && raw.value(row).contains(['\n', '\r']))
        {
            self.blind.insert(ScalarValue::try_from_array(&columns[date], row)?);
        }
        let values = &columns[..date];
        // Of such a record the reader gives no other value.
        let is_damaged = |row: &usize| {
            values.iter().enumerate().all(|(at, it)| self.keys.contains(&at) || it.is_null(*row))
        };
        let text_key =
            self.keys.first().filter(|&&key| self.keys.len() == 1 && values[key].data_type().is_string());
        let mut rows = Vec::new();
        let mut starts = Vec::new();
        for row in (!is_good.values()).set_indices().filter(is_damaged) {
            rows.push(row as u32);
            let Some(&key) = text_key else { continue };
            starts.push(values[key].is_valid(row).then(|| values[key].as_string_view().value(row)));
            let record = raw.value(row).trim_start_matches(['"', ' ']);
            for (end, _) in record.char_indices().skip(1).take(MAX_KEY_CHARACTERS) {
                rows.push(row as u32);
                starts.push(Some(&record[..end]));
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        let rows = UInt32Array::from(rows);
        let mut columns = take_arrays(columns, &rows, None)?;
        if let Some(&key) = text_key {
            columns[key] = Arc::new(StringViewArray::from(starts));
            self.keep_keys(&columns, &BooleanArray::from(vec![false; rows.len()]))?;
        }
        let is_suspect = |(at, &row): (usize, &u32)| {
            let is_first_field = at == 0 || rows.value(at - 1) != row;
            let is_miscounted =
                errors.is_valid(row as usize) && errors.value(row as usize).contains(MISCOUNT);
            Some(is_miscounted && (is_first_field || self.is_mirror))
        };
        let are_suspect: BooleanArray = rows.values().iter().enumerate().map(is_suspect).collect();
        let keys = self
            .keys
            .iter()
            .chain([&date])
            .map(|&key| filter(&columns[key], &are_suspect))
            .collect::<Result<_, _>>()?;
        self.suspects.add(filter(&rows, &are_suspect)?.as_primitive(), keys)
    }

    fn keep_keys(&mut self, columns: &[ArrayRef], is_good: &BooleanArray) -> Result<()> {
        let date = self.is_required.len();
        let has_key = |row: &usize| self.keys.iter().chain([&date]).all(|&key| columns[key].is_valid(*row));
        let (legible, illegible): (Vec<_>, Vec<_>) = (!is_good.values()).set_indices().partition(has_key);
        for row in illegible {
            self.blind.insert(ScalarValue::try_from_array(&columns[date], row)?);
        }
        let rows = UInt32Array::from_iter_values(legible.into_iter().map(|row| row as u32));
        let keep = |(at, values): (usize, &ArrayRef)| match at == date || self.keys.contains(&at) {
            true => take(values, &rows, None),
            false => Ok(new_null_array(values.data_type(), rows.len())),
        };
        self.writer.write(&columns.iter().enumerate().map(keep).collect::<Result<Vec<_>, _>>()?)
    }
}
