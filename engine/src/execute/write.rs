//! Running a compiled write: each partition of its query fills files of its own, and the
//! transaction learns of them only when all have succeeded.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::{filter, filter_record_batch};
use datafusion::arrow::datatypes::UInt64Type;

use super::afterwards::examine;
use super::context::Context;
use super::keys::{check_keys, describe_row};
use super::loads::record_load;
use super::patch::Patching;
use super::query::{Query, Sink};
use super::rejects::{Faults, RejectFilter, Rejected};
use crate::bind::{Action, Afterwards, Write};
use crate::catalog::{Entry, LoadCounts, LoadKind, Part, Persistence, Subtable, Table};
use crate::common::{Error, Result, read_columns};
use crate::spread::{Destination, take_receipts};
use crate::storage::{Change, RowIds, TableSource, TableWriter};

pub(super) struct Done {
    pub rows: u64,
    pub returned: Option<RecordBatch>,
    /// With its metrics.
    pub query: Query,
}

/// One partition's share of the change.
struct Share {
    action: Action,
    takes_receipts: bool,
    table: Arc<Table>,
    writer: TableWriter,
    reject_filter: Option<RejectFilter>,
    deleted: RowIds,
    repeated: Option<u64>,
    rows: u64,
}

pub(super) async fn write(context: &Context, mut write: Write, afterwards: Afterwards) -> Result<Done> {
    let patching = Patching::of(context, &mut write)?;
    let Write { target, action, plan, rejects } = write;
    if !matches!(action, Action::Create { .. }) {
        target.table.check_has_no_history()?;
    }
    let store = context.transaction.store();
    let query =
        Query::for_writing(context, plan, destination(&target.table, &action, rejects.is_some())).await?;
    let empty_share = || Share {
        action: action.clone(),
        takes_receipts: query.gives_receipts,
        table: target.table.clone(),
        reject_filter: rejects.as_ref().map(|rejects| RejectFilter::new(rejects, context)),
        writer: match &patching {
            Some(patching) => context.writer(Persistence::Temporary, patching.values.clone()),
            None => context.writer(target.persistence, target.table.clone()),
        },
        deleted: RowIds::new(),
        repeated: None,
        rows: 0,
    };
    let mut all = empty_share();
    let mut reject_filters = Vec::new();
    for share in query.drain(|| Ok(empty_share())).await? {
        all.repeated = all.repeated.or(share.repeated).or_else(|| (&all.deleted & &share.deleted).min());
        all.deleted |= share.deleted;
        all.rows += share.rows;
        all.writer.extend(share.writer)?;
        reject_filters.extend(share.reject_filter);
    }
    let rejected = Rejected::gather(reject_filters)?;
    rejected.check(all.rows)?;
    if let (Action::Replace { key, .. }, Some(row_id)) = (&action, all.repeated) {
        let source = TableSource::new(store.clone(), target.table.clone()).with_row_ids();
        let table = &target.table.name;
        let row = find_row(source, &target.table, row_id, key)?;
        return Err(Error::data(format!("more than one source row matches the row of {table} with {row}")));
    }
    let transaction = &context.transaction;
    let mut written = all.writer.finish()?;
    if let Some(patching) = patching {
        written = patching.complete(context, &all.deleted, written).await?;
    }
    if !target.table.keys.iter().all(|key| action.keeps(&key.columns)) {
        check_keys(context, &target.table, &all.deleted, &written).await?;
    }
    let changed = || match action {
        Action::Delete => TableSource::new(store.clone(), target.table.clone()).only(&all.deleted),
        _ => TableSource::new(store.clone(), written.as_table(&target.table)),
    };
    let returned = examine(context, afterwards, &target.table, changed).await?;
    let inserted = written.parts.iter().map(Part::live_rows).sum();
    let counts =
        LoadCounts { inserted, deleted: all.deleted.len(), rejected: rejected.rows, ..LoadCounts::default() };
    match action {
        Action::Rewrite => {
            transaction.alter(target.persistence, &target.seen, Table::clone(&target.table), written)?
        }
        Action::Create { replace } => {
            transaction.create(target.persistence, Entry::Table(target.table.clone()), written, replace)?
        }
        // With a key it has read the table, so it is no plain append.
        Action::Insert if target.table.keys.is_empty() && target.table.has_definition_of(&target.seen) => {
            transaction.append(
                target.persistence,
                &target.table,
                written,
                context.findings.new_files().is_some(),
            )?
        }
        Action::Insert | Action::Delete | Action::Replace { .. } => {
            if let Action::Delete = action {
                all.rows = all.deleted.len();
            }
            let change = Change { subtable: Subtable::Rows, deleted: all.deleted, written };
            transaction.modify(target.persistence, Some(&target.seen), &target.table, vec![change])?;
        }
    }
    if !context.findings.files().is_empty() {
        let has_changed = counts.inserted + counts.deleted > 0;
        record_load(
            context,
            (target.persistence, &target.table),
            has_changed,
            LoadKind::Load,
            (None, false),
            counts,
        )?;
    }
    rejected.keep(context)?;
    Ok(Done { rows: all.rows, returned, query })
}

/// `None` if the rows must pass through this process.
pub(super) fn destination(table: &Arc<Table>, action: &Action, has_rejects: bool) -> Option<Destination> {
    let replaces = matches!(action, Action::Replace { .. });
    (!has_rejects && !matches!(action, Action::Delete))
        .then(|| Destination { table: table.clone(), replaces })
}

impl Sink for Share {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.takes_receipts {
            self.delete(batch);
            self.rows += take_receipts(batch, &mut self.writer)?;
            return Ok(());
        }
        if let Some(reject_filter) = &mut self.reject_filter {
            let mut faults = Faults::default();
            let mut columns = Vec::new();
            for (column, values) in self.table.columns.iter().zip(batch.columns()) {
                let values = faults.fit(column, &column.name, values)?;
                faults.require(&column.name, &values, |_| !column.nullable);
                columns.push(values);
            }
            let is_good = reject_filter.split_off_bad_rows(batch, faults)?;
            self.rows += is_good.true_count() as u64;
            return self
                .writer
                .write(&columns.iter().map(|it| filter(it, &is_good)).collect::<Result<Vec<_>, _>>()?);
        }
        self.rows += batch.num_rows() as u64;
        match self.action {
            Action::Create { .. } | Action::Rewrite | Action::Insert => self.writer.write(batch.columns()),
            Action::Delete => {
                self.delete(batch);
                Ok(())
            }
            Action::Replace { .. } => {
                self.delete(batch);
                self.writer.write(&filter_record_batch(batch, batch.column(1).as_boolean())?.columns()[2..])
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.reject_filter.iter_mut().try_for_each(RejectFilter::finish)?;
        self.writer.close_file()
    }
}

impl Share {
    fn delete(&mut self, batch: &RecordBatch) {
        for row_id in batch.column(0).as_primitive::<UInt64Type>().iter().flatten() {
            if !self.deleted.insert(row_id) {
                self.repeated.get_or_insert(row_id);
            }
        }
    }
}

/// Describes a row by the columns at `key`, or by all if there are none.
fn find_row(source: TableSource, table: &Table, row_id: u64, key: &[usize]) -> Result<String> {
    let shown: Vec<_> =
        (0..table.columns.len()).filter(|position| key.is_empty() || key.contains(position)).collect();
    for batch in read_columns(Arc::new(source), [&shown[..], &[table.columns.len()]].concat())? {
        let batch = batch?;
        if let Ok(row) =
            batch.column(shown.len()).as_primitive::<UInt64Type>().values().binary_search(&row_id)
        {
            return describe_row(table, &shown, batch.columns(), row);
        }
    }
    Ok(format!("row id {row_id}"))
}
