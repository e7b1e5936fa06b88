//! The dates of a table's snapshots, and which scopes each has covered.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, new_null_array};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::row::{OwnedRow, RowConverter, Rows, SortField};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{LogicalPlanBuilder as Plan, lit, not};

use crate::bind::Load;
use crate::catalog::{Subtable, Table};
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::plans::{collect, column, is_seen, pick, row_ids, scan};
use crate::storage::{Change, RowIds};

pub(super) struct Calendar {
    /// From the load's first on, in order.
    pub dates: ArrayRef,
    pub days: Vec<Day>,
    /// `None` while no snapshot has had a scope.
    converter: Option<RowConverter>,
    /// The rows that this load adds to [`Subtable::Snapshots`], and those that it removes.
    additions: Vec<Vec<ArrayRef>>,
    removed: RowIds,
}

#[derive(Default)]
pub(super) struct Day {
    /// What earlier loads covered.
    pub known: Coverage,
    /// What this load covers, if it has this date.
    pub own: Option<Coverage>,
    /// A rejected row has no legible key, so it may be that of any key that seems absent.
    pub spares_absent: bool,
    is_listed: bool,
}

#[derive(Default)]
pub(super) struct Coverage {
    pub is_whole: bool,
    scopes: HashSet<Box<[u8]>>,
}

impl Coverage {
    pub fn has(&self, scope: &[u8]) -> bool {
        self.is_whole || self.scopes.contains(scope)
    }
}

impl Calendar {
    /// `own` has the load's dates in order, and for each whether it spares absent keys.
    pub async fn read(
        context: &Context,
        load: &Load,
        source: &Arc<Table>,
        own: &[(ScalarValue, bool)],
    ) -> Result<Self> {
        let subtable = load.subtable(Subtable::Snapshots);
        let scope_types: Vec<_> =
            subtable.columns[2..].iter().map(|column| column.data_type.to_arrow()).collect();
        let unscoped = |dates: &ArrayRef, is_whole: Option<bool>| -> Vec<ArrayRef> {
            let scopes = scope_types.iter().map(|kind| new_null_array(kind, dates.len()));
            [dates.clone(), Arc::new(BooleanArray::from(vec![is_whole; dates.len()]))]
                .into_iter()
                .chain(scopes)
                .collect()
        };
        let fields: Vec<_> = scope_types.iter().cloned().map(SortField::new).collect();
        let converter = (!fields.is_empty()).then(|| RowConverter::new(fields)).transpose()?;
        let own_dates = ScalarValue::iter_to_array(own.iter().map(|(date, _)| date.clone()))?;
        let mut calendar = Self {
            dates: own_dates.clone(),
            days: Vec::new(),
            converter,
            additions: Vec::new(),
            removed: RowIds::new(),
        };

        let first = || lit(own[0].0.clone());
        let listed = scan(context, &subtable, None)?;
        let entries = match load.bookkeeping.filter(|_| load.takes_over()) {
            Some(bookkeeping) => {
                let dates = dates_of_changes(context, load, bookkeeping)?;
                calendar
                    .additions
                    .push(unscoped(collect(context, dates.clone()).await?.column(0), Some(true)));
                unscoped(
                    collect(context, dates.filter(column(0).gt_eq(first()))?).await?.column(0),
                    Some(true),
                )
            }
            None => {
                let counts = if load.withdraws { column(0).gt(first()) } else { column(0).gt_eq(first()) };
                collect(context, pick(listed.clone().filter(counts)?, 0..subtable.columns.len())?)
                    .await?
                    .columns()
                    .to_vec()
            }
        };
        let by_date = RowConverter::new(vec![SortField::new(load.time_type())])?;
        let keys = |dates: &ArrayRef| by_date.convert_columns(std::slice::from_ref(dates));
        let mut days = calendar.learn(&keys(&entries[0])?, &entries)?;
        for (position, (key, &(_, spares_absent))) in keys(&own_dates)?.iter().zip(own).enumerate() {
            let day = days.entry(key.owned()).or_default();
            let is_whole = !load.is_scoped && !load.withdraws;
            (day.own, day.spares_absent) =
                (Some(Coverage { is_whole, scopes: HashSet::new() }), spares_absent);
            // Such a snapshot covers nothing, or a load for an earlier date would take its absent keys for deleted.
            let is_news = if spares_absent { !day.is_listed } else { is_whole && !day.known.is_whole };
            calendar.additions.extend(
                is_news
                    .then(|| unscoped(&own_dates.slice(position, 1), Some(true).filter(|_| !spares_absent))),
            );
        }
        if load.withdraws {
            calendar.removed =
                row_ids(context, listed.filter(column(0).eq(first()))?, subtable.columns.len()).await?;
        } else if load.is_scoped {
            let accepted = scan(context, source, None)?.filter(is_seen(source))?;
            let positions = [load.values.len()].into_iter().chain(load.value_positions(&load.rules.scope));
            let scopes = collect(context, pick(accepted, positions)?.distinct()?).await?;
            calendar.cover(&mut days, &keys(scopes.column(0))?, &scopes)?;
        }
        calendar.dates = by_date.convert_rows(days.keys().map(OwnedRow::row))?.swap_remove(0);
        calendar.days = days.into_values().collect();
        Ok(calendar)
    }

    /// Takes in rows of the subtable.
    fn learn(&self, dates: &Rows, entries: &[ArrayRef]) -> Result<BTreeMap<OwnedRow, Day>> {
        let scopes = self.encode(&entries[2..])?;
        let mut days = BTreeMap::<_, Day>::new();
        for (row, (date, is_whole)) in dates.iter().zip(entries[1].as_boolean()).enumerate() {
            let day = days.entry(date.owned()).or_default();
            day.is_listed = true;
            day.known.is_whole |= is_whole == Some(true);
            day.known.scopes.extend(
                scopes.iter().filter(|_| is_whole == Some(false)).map(|it| it.row(row).data().into()),
            );
        }
        Ok(days)
    }

    /// Takes in each date and scope that the load has.
    fn cover(
        &mut self,
        days: &mut BTreeMap<OwnedRow, Day>,
        dates: &Rows,
        scopes: &RecordBatch,
    ) -> Result<()> {
        let Some(encoded) = self.encode(&scopes.columns()[1..])? else { return Ok(()) };
        let mut is_news = Vec::new();
        for (date, scope) in dates.iter().zip(&encoded) {
            let day = days.entry(date.owned()).or_default();
            day.own.get_or_insert_default().scopes.insert(scope.data().into());
            is_news.push(!day.spares_absent && !day.known.has(scope.data()));
        }
        let mut new = filter_record_batch(scopes, &is_news.into())?.columns().to_vec();
        new.insert(1, Arc::new(BooleanArray::from(vec![false; new[0].len()])));
        self.additions.push(new);
        Ok(())
    }

    /// The form in which [`Coverage`] knows values of the scope.
    pub fn encode(&self, scopes: &[ArrayRef]) -> Result<Option<Rows>> {
        Ok(self.converter.as_ref().map(|converter| converter.convert_columns(scopes)).transpose()?)
    }

    /// Whether the current rows show all that the load must be compared with.
    pub fn only_goes_on(&self) -> bool {
        matches!(&self.days[..], [only] if !only.spares_absent)
    }

    pub fn change(&self, context: &Context, load: &Load) -> Result<Change> {
        let mut writer = context.writer(load.persistence, load.subtable(Subtable::Snapshots));
        self.additions.iter().try_for_each(|columns| writer.write(columns))?;
        Ok(Change { subtable: Subtable::Snapshots, deleted: self.removed.clone(), written: writer.finish()? })
    }
}

/// In a table that is taken over, each counts as a whole snapshot.
fn dates_of_changes(
    context: &Context,
    load: &Load,
    [_, valid_from, valid_to, is_current]: [usize; 4],
) -> Result<Plan> {
    let rows = scan(context, &load.table, None)?;
    let ends = pick(rows.clone().filter(not(column(is_current)))?, [valid_to])?.build()?;
    Ok(pick(rows, [valid_from])?.union_distinct(ends)?.filter(column(0).is_not_null())?)
}
