//! Finds the keys that a load may change, and gathers all that is known of them.
//!
//! Only key columns are scanned. The other columns are then read for the matching rows alone.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::{filter_record_batch, is_not_null};
use datafusion::arrow::datatypes::{DataType, UInt64Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder as Plan, Operator, cast, lit, not, when,
};
use datafusion::physical_expr_common::datum::apply_cmp;

use super::calendar::Calendar;
use super::chunk::Origin;
use super::stage::{Staged, stage_unmarked};
use crate::bind::Load;
use crate::catalog::{Subtable, Table};
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::plans::{column, find, is_seen, join, pick, scan, select, start};
use crate::execute::query::Sink;
use crate::storage::{RowIds, RowMarks};

/// The rows, recorded events and new events of the touched keys, sorted by key, as [`super::chunk::Chunk`] reads them.
pub(super) async fn entries(
    context: &Context,
    load: &Load,
    source: &Arc<Table>,
    calendar: Option<&Calendar>,
) -> Result<LogicalPlan> {
    let events = load.subtable(Subtable::Events);
    let keys = load.value_positions(&load.rules.keys);
    let keys_in_rows: Vec<_> = keys.iter().map(|&key| load.values[key]).collect();
    let mut ids = [None, None, None];
    let is_first_load = load.table.live_rows() + events.live_rows() == 0;
    if let Some(moment) = load.date.as_ref().filter(|_| load.withdraws) {
        let touched = keys_with_events_at(context, load, &lit(moment.clone()))?;
        ids[0] = Some(find(context, &load.table, &keys_in_rows, &touched).await?);
        ids[1] = Some(find(context, &events, &keys, &touched).await?);
    } else if !is_first_load && !load.mends_open_ends && calendar.is_none_or(Calendar::only_goes_on) {
        let changed = match calendar {
            Some(_) => changed_keys(context, load, source, &keys).await?,
            None => Vec::new(),
        };
        let mut touched =
            pick(scan(context, source, calendar.map(|_| RowIds::new()).as_ref())?, keys.clone())?;
        for staged in &changed {
            touched = touched.union(pick(scan(context, &staged.table, None)?, 0..keys.len())?.build()?)?;
        }
        // A key whose row was rejected may now have come as it stands in the table, which settles that date.
        if calendar.is_some() && events.live_rows() > 0 {
            let unseen = scan(context, &events, None)?.filter(not(is_seen(&events)))?;
            touched = touched.union(pick(unseen, keys.clone())?.build()?)?;
        }
        let touched = touched.distinct()?;
        ids[0] = Some(find(context, &load.table, &keys_in_rows, &touched).await?);
        ids[1] = Some(find(context, &events, &keys, &touched).await?);
        if calendar.is_some() {
            ids[2] = Some(find(context, source, &keys, &touched).await?);
        }
    }
    let [rows, recorded, incoming] = &ids;
    let mut all =
        select(scan(context, source, incoming.as_ref())?, event_columns(load, &events, Origin::Incoming)?)?;
    if !is_first_load {
        let recorded = select(
            scan(context, &events, recorded.as_ref())?,
            event_columns(load, &events, Origin::Recorded)?,
        )?;
        let rows = select(scan(context, &load.table, rows.as_ref())?, row_columns(load)?)?;
        all = all.union(recorded.build()?)?.union(rows.build()?)?;
    }
    Ok(all.sort(keys.iter().map(|&key| column(key).sort(true, false)))?.build()?)
}

fn keys_with_events_at(context: &Context, load: &Load, moment: &Expr) -> Result<Plan> {
    let keys = load.value_positions(&load.rules.keys);
    let at_moment = |position: usize| column(position).eq(moment.clone());
    let recorded =
        scan(context, &load.subtable(Subtable::Events), None)?.filter(at_moment(load.values.len()))?;
    let shown = match load.bookkeeping {
        Some([_, valid_from, valid_to, _]) => vec![valid_from, valid_to],
        None => load.table.stored_positions(load.rules.sequence[0].column.as_slice()),
    };
    let rows = scan(context, &load.table, None)?
        .filter(shown.into_iter().map(at_moment).fold(lit(false), Expr::or))?;
    let implied = pick(rows, keys.iter().map(|&key| load.values[key]))?;
    Ok(pick(recorded, keys)?.union_distinct(implied.build()?)?)
}

fn null(kind: &DataType) -> Result<Expr> {
    Ok(lit(ScalarValue::try_new_null(kind)?))
}

fn event_columns(load: &Load, events: &Table, origin: Origin) -> Result<Vec<Expr>> {
    let rest = [lit(origin as i8), null(&DataType::Int64)?, null(&load.time_type())?];
    Ok((0..=events.columns.len()).map(column).chain(rest).collect())
}

/// A row shows its sequence where the table has columns for it.
fn row_columns(load: &Load) -> Result<Vec<Expr>> {
    let mut sequence = Vec::new();
    for term in &load.rules.sequence {
        sequence.push(match load.value_positions(&term.column).first() {
            Some(&value) => column(load.values[value]),
            _ => null(&term.data_type.to_arrow())?,
        });
    }
    let mut key = null(&DataType::Int64)?;
    let mut end = null(&load.time_type())?;
    if let Some([sk, valid_from, valid_to, is_current]) = load.bookkeeping {
        sequence[0] = column(valid_from);
        key = cast(column(sk), DataType::Int64);
        end = when(not(column(is_current)), column(valid_to)).end()?;
    }
    let rest = [lit(false), column(load.table.columns.len()), lit(Origin::Row as i8), key, end];
    Ok(load.values.iter().copied().map(column).chain(sequence).chain(rest).collect())
}

/// Lists of the keys whose row in the snapshot is not just their current one.
async fn changed_keys(
    context: &Context,
    load: &Load,
    source: &Arc<Table>,
    keys: &[usize],
) -> Result<Vec<Staged>> {
    let source_id = source.columns.len();
    let width = load.values.len();
    let current = current_rows(context, load, 0..width)?;
    let first = current.schema().fields().len();
    let pairs = join(current, keys, scan(context, source, None)?, keys)?;
    let marks = [&load.table, source].map(|table| Arc::new(RowMarks::new(table)));
    let compared: Vec<_> =
        (0..width).filter(|value| !keys.contains(value)).map(|at| [at, first + at]).collect();
    let ids = [width, first + source_id];
    let matcher =
        || Ok(Matcher { compared: compared.clone(), ids, marks: marks.clone(), repeats: RowIds::new() });
    let matchers = start(context, pairs).await?.drain(matcher).await?;
    let repeats = matchers.into_iter().fold(RowIds::new(), |all, matcher| all | matcher.repeats);

    let scope = load.value_positions(&load.rules.scope);
    let mut in_scope = current_rows(context, load, keys.iter().chain(&scope).copied())?;
    let id = keys.len() + scope.len();
    if load.is_scoped {
        let seen = pick(scan(context, source, None)?, scope.clone())?.distinct()?;
        in_scope = join(in_scope, &Vec::from_iter(keys.len()..id), seen, &Vec::from_iter(0..scope.len()))?;
    }
    let source_keys = |only| pick(scan(context, source, only)?, keys.iter().copied().chain([source_id]));
    let key_column = |&key: &usize| source.columns[key].clone();
    let definition = Arc::new(Table::new(source.name.clone(), keys.iter().map(key_column).collect())?);
    let mut lists = Vec::new();
    for (rows, marks) in [
        (pick(in_scope, (0..keys.len()).chain([id]))?, Some(&marks[0])),
        (source_keys(None)?, Some(&marks[1])),
        (source_keys(Some(&repeats))?, None),
    ] {
        lists.push(stage_unmarked(context, rows.build()?, &definition, marks).await?);
    }
    Ok(lists)
}

/// Their first columns are these of the load's values, and then the row's id.
fn current_rows(context: &Context, load: &Load, values: impl Iterator<Item = usize>) -> Result<Plan> {
    let mut columns: Vec<_> =
        values.map(|value| load.values[value]).chain([load.table.columns.len()]).collect();
    let flag = column(columns.len());
    columns.extend(load.bookkeeping.map(|[.., is_current]| is_current));
    let rows = pick(scan(context, &load.table, None)?, columns)?;
    Ok(if load.bookkeeping.is_some() { rows.filter(flag.is_not_false())? } else { rows })
}

/// Marks the current rows and source rows that are equal.
struct Matcher {
    /// The positions of each value in both. A plan would take long to bind so many comparisons.
    compared: Vec<[usize; 2]>,
    ids: [usize; 2],
    marks: [Arc<RowMarks>; 2],
    /// Source rows whose key one side has twice, which the fold must look into.
    repeats: RowIds,
}

impl Sink for Matcher {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        // A rejected row does not say whether it deletes.
        let mut are_equal = is_not_null(batch.column(self.ids[1] - 1))?.values().clone();
        for positions in &self.compared {
            let [ours, theirs] = positions.map(|at| batch.column(at).clone().into());
            let verdicts =
                apply_cmp(Operator::IsNotDistinctFrom, &ours, &theirs)?.into_array(batch.num_rows())?;
            are_equal = &are_equal & verdicts.as_boolean().values();
        }
        let equal = filter_record_batch(&batch.project(&self.ids)?, &are_equal.into())?;
        let [current, source] = [0, 1].map(|side| equal.column(side).as_primitive::<UInt64Type>().values());
        let repeated = [self.marks[0].mark(current), self.marks[1].mark(source)].concat();
        self.repeats.extend(repeated.into_iter().map(|pair| source[pair]));
        Ok(())
    }
}
