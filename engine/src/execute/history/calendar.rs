//! The dates of a table's snapshots, and which scopes each has covered.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array,
};
use datafusion::arrow::compute::{concat, partition, take, take_arrays};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::ScalarValue;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{lit, not};

use crate::bind::Load;
use crate::catalog::{Subtable, Table};
use crate::common::{Result, cast_exactly};
use crate::execute::context::Context;
use crate::execute::plans::{collect, column, is_seen, pick, scan};
use crate::storage::{Change, RowIds, TableWriter};

pub(super) struct Calendar {
    /// This snapshot's date, and the later ones in order.
    pub dates: ArrayRef,
    /// What earlier loads covered on each.
    pub known: Vec<Coverage>,
    /// What this load covers.
    pub own: Coverage,
    /// `None` while no snapshot has had a scope.
    converter: Option<RowConverter>,
    /// The rows that this load adds to [`Subtable::Snapshots`].
    additions: Vec<Vec<ArrayRef>>,
}

#[derive(Default)]
pub(super) struct Coverage {
    is_whole: bool,
    scopes: HashSet<Box<[u8]>>,
}

impl Coverage {
    pub fn has(&self, scope: &[u8]) -> bool {
        self.is_whole || self.scopes.contains(scope)
    }
}

impl Calendar {
    pub async fn read(context: &Context, load: &Load, source: &Arc<Table>) -> Result<Self> {
        let subtable = load.subtable(Subtable::Snapshots);
        let date = cast_exactly(&load.date.to_array()?, &load.time_type())?;
        let from_then = column(0).gt_eq(lit(ScalarValue::try_from_array(&date, 0)?));
        let scope_types: Vec<_> =
            subtable.columns[2..].iter().map(|column| column.data_type.to_arrow()).collect();
        let whole = |dates: &ArrayRef| -> Vec<ArrayRef> {
            let scopes = scope_types.iter().map(|kind| new_null_array(kind, dates.len()));
            [dates.clone(), Arc::new(BooleanArray::from(vec![true; dates.len()]))]
                .into_iter()
                .chain(scopes)
                .collect()
        };
        let fields: Vec<_> = scope_types.iter().cloned().map(SortField::new).collect();
        let converter = (!fields.is_empty()).then(|| RowConverter::new(fields)).transpose()?;
        let known = vec![Coverage::default()];
        let own = Coverage::default();
        let additions = Vec::new();
        let mut calendar = Self { dates: date.clone(), known, own, converter, additions };

        let entries = match load.bookkeeping.filter(|_| load.takes_over()) {
            // Each date on which such a table changed counts as a whole snapshot.
            Some([_, valid_from, valid_to, is_current]) => {
                let rows = scan(context, &load.table, None)?;
                let ends = pick(rows.clone().filter(not(column(is_current)))?, [valid_to])?.build()?;
                let dates =
                    pick(rows, [valid_from])?.union_distinct(ends)?.filter(column(0).is_not_null())?;
                calendar.additions.push(whole(collect(context, dates.clone()).await?.column(0)));
                whole(collect(context, dates.filter(from_then)?.sort_by([column(0)])?).await?.column(0))
            }
            None => {
                let entries = pick(scan(context, &subtable, None)?, 0..subtable.columns.len())?;
                collect(context, entries.filter(from_then)?.sort_by([column(0)])?).await?.columns().to_vec()
            }
        };
        calendar.learn(&entries)?;
        if load.is_scoped {
            let accepted = scan(context, source, None)?.filter(is_seen(source))?;
            let scopes = pick(accepted, load.value_positions(&load.rules.scope))?.distinct()?;
            calendar.cover(&collect(context, scopes).await?)?;
        } else {
            calendar.own.is_whole = true;
            calendar.additions.extend((!calendar.known[0].is_whole).then(|| whole(&date)));
        }
        // Such a snapshot covers nothing, or a load for an earlier date would take its absent keys for deleted.
        if load.spares_absent {
            let mut only_date = whole(&date);
            only_date[1] = new_null_array(&DataType::Boolean, 1);
            calendar.additions.truncate(usize::from(load.takes_over()));
            calendar.additions.push(only_date);
        }
        Ok(calendar)
    }

    /// Takes in rows of the subtable, sorted by date.
    fn learn(&mut self, entries: &[ArrayRef]) -> Result<()> {
        let scopes = self.encode(&entries[2..])?;
        let is_whole = entries[1].as_boolean();
        let dates = concat(&[&self.dates, &entries[0]])?;
        let runs = partition(std::slice::from_ref(&dates))?.ranges();
        let coverage = |run: &std::ops::Range<usize>| {
            let (whole, scoped): (Vec<_>, Vec<_>) = (run.start.max(1) - 1..run.end - 1)
                .filter(|&row| is_whole.is_valid(row))
                .partition(|&row| is_whole.value(row));
            let scopes =
                scopes.iter().flat_map(|scopes| scoped.iter().map(|&row| scopes.row(row).data().into()));
            Coverage { is_whole: !whole.is_empty(), scopes: scopes.collect() }
        };
        self.known = runs.iter().map(coverage).collect();
        self.dates =
            take(&dates, &UInt32Array::from_iter_values(runs.iter().map(|run| run.start as u32)), None)?;
        Ok(())
    }

    fn cover(&mut self, scopes: &RecordBatch) -> Result<()> {
        let Some(encoded) = self.encode(scopes.columns())? else { return Ok(()) };
        self.own.scopes = encoded.iter().map(|scope| scope.data().into()).collect();
        let new =
            (0..).zip(&encoded).filter(|(_, scope)| !self.known[0].has(scope.data())).map(|(row, _)| row);
        let new = UInt32Array::from_iter_values(new);
        let dates = take(&self.dates, &UInt32Array::from_value(0, new.len()), None)?;
        let start = [dates, Arc::new(BooleanArray::from(vec![false; new.len()]))];
        self.additions.push([&start[..], &take_arrays(scopes.columns(), &new, None)?].concat());
        Ok(())
    }

    /// The form in which [`Coverage`] knows values of the scope.
    pub fn encode(&self, scopes: &[ArrayRef]) -> Result<Option<Rows>> {
        Ok(self.converter.as_ref().map(|converter| converter.convert_columns(scopes)).transpose()?)
    }

    pub fn is_late(&self) -> bool {
        self.known.len() > 1
    }

    pub fn additions(&self, context: &Context, load: &Load, task: &TaskContext) -> Result<Change> {
        let store = context.transaction.store().clone();
        let mut writer =
            TableWriter::new(store, load.subtable(Subtable::Snapshots), load.persistence, task.memory_pool());
        self.additions.iter().try_for_each(|columns| writer.write(columns))?;
        Ok(Change { subtable: Subtable::Snapshots, deleted: RowIds::new(), written: writer.finish()? })
    }
}
