//! How many rows an operator is expected to give, by samples of the tables.
//!
//! A filter is tried on the sample. A join or a grouping goes by the number of distinct values in its keys.

mod spread;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch, new_null_array};
use datafusion::common::JoinType;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_expr::split_conjunction;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;

pub(super) use spread::{Spread, joined_rows};

use super::columns::{Expr, sources};
use crate::common::{Sampler, scanned};
use crate::operators::{Plan, UNKNOWN_ITEMS, estimate_rows, row_bytes};

/// Of the rows, for a condition that cannot be tried.
pub(super) const USUAL_SHARE: f64 = 0.3;

pub(super) struct Expected {
    pub rows: f64,
    /// For each column, unless it is computed.
    origins: Vec<Option<Origin>>,
}

#[derive(Clone)]
struct Origin {
    table: Rc<Sampler>,
    column: usize,
    /// The fewest rows that it has passed through.
    most: f64,
    /// It has passed through nothing but filters.
    keeps_order: bool,
}

impl Expected {
    fn new(rows: f64, mut origins: Vec<Option<Origin>>) -> Self {
        let rows = rows.max(1.0);
        origins.iter_mut().flatten().for_each(|origin| origin.most = origin.most.min(rows));
        Self { rows, origins }
    }

    fn origin(&self, value: &Expr) -> Option<Origin> {
        let value = value.downcast_ref::<CastExpr>().map_or(value, CastExpr::expr);
        self.origins.get(value.downcast_ref::<Column>()?.index())?.clone()
    }

    pub fn is_in_order(&self, value: &Expr) -> bool {
        let sample = self.origin(value).filter(|it| it.keeps_order).and_then(|it| it.table.sample(it.column));
        sample.is_some_and(|sample| sample.is_in_order)
    }

    pub fn spread(&self, value: &Expr) -> Option<Spread> {
        let Origin { table, column, most, .. } = self.origin(value)?;
        let in_table = table.sample(column)?.distinct;
        Some(Spread {
            in_table,
            left: in_table.min(most),
            table: Rc::as_ptr(&table) as usize,
            table_rows: table.rows,
        })
    }
}

/// Remembers its answers. It keeps their operators too, so that no other gets the same address.
#[derive(Default)]
pub(super) struct Estimator(RefCell<HashMap<*const (), (Plan, Rc<Expected>)>>);

impl Estimator {
    pub fn bytes(&self, node: &Plan) -> f64 {
        self.expect(node).rows * row_bytes(node)
    }

    pub fn expect(&self, node: &Plan) -> Rc<Expected> {
        let address = Arc::as_ptr(node).cast();
        if let Some((_, known)) = self.0.borrow().get(&address) {
            return known.clone();
        }
        let Expected { rows, mut origins } = self.work_out(node);
        if !node.children().is_empty() && sources(&**node).is_none() {
            origins.iter_mut().flatten().for_each(|origin| origin.keeps_order = false);
        }
        let expected =
            Rc::new(Expected::new(node.fetch().map_or(rows, |most| rows.min(most as f64)), origins));
        self.0.borrow_mut().insert(address, (node.clone(), expected.clone()));
        expected
    }

    fn work_out(&self, node: &Plan) -> Expected {
        let inputs: Vec<_> = node.children().into_iter().map(|input| self.expect(input)).collect();
        let Some(first) = inputs.first() else { return scan(node) };
        if let Some(values) = sources(&**node) {
            let share = node.downcast_ref::<FilterExec>().map_or(1.0, |filter| passing_share(filter, first));
            return Expected::new(first.rows * share, values.iter().map(|it| first.origin(it)).collect());
        } else if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
            let keys = aggregate.group_expr().input_exprs();
            let rows = match aggregate.mode() {
                AggregateMode::Partial => first.rows,
                _ => {
                    spread::groups(first.rows, &keys.iter().map(|key| first.spread(key)).collect::<Vec<_>>())
                }
            };
            return Expected::new(rows, keys.iter().map(|key| first.origin(key)).collect());
        } else if node.is::<UnnestExec>() {
            return Expected::new(first.rows * UNKNOWN_ITEMS, first.origins.clone());
        } else if node.is::<UnionExec>() {
            let largest = inputs.iter().max_by(|a, b| a.rows.total_cmp(&b.rows)).unwrap_or(first);
            return Expected::new(inputs.iter().map(|input| input.rows).sum(), largest.origins.clone());
        }
        let (kind, keys, has_filter, projection) =
            match (node.downcast_ref::<HashJoinExec>(), node.downcast_ref::<NestedLoopJoinExec>()) {
                (Some(join), _) => {
                    (join.join_type, join.on(), join.filter.is_some(), join.projection.as_deref())
                }
                (_, Some(join)) => {
                    (*join.join_type(), &[][..], join.filter().is_some(), join.projection().as_deref())
                }
                _ if node.is::<CrossJoinExec>() => (JoinType::Inner, &[][..], false, None),
                _ => return Expected::new(first.rows, first.origins.clone()),
            };
        let [left, right] = [&inputs[0], &inputs[1]];
        let spreads = || keys.iter().map(|(a, b)| [left.spread(a), right.spread(b)]).collect();
        let rows = joined_rows(kind, [left.rows, right.rows], spreads, has_filter);
        let mut all = Vec::new();
        for (side, kept) in [(0, kind.swap()), (1, kind)] {
            if !matches!(kept, JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark) {
                all.extend(
                    (0..node.children()[side].schema().fields().len())
                        .map(|at| inputs[side].origins.get(at)?.clone()),
                );
            }
        }
        let origins = projection.map(|kept| kept.iter().map(|&at| all.get(at)?.clone()).collect());
        Expected::new(rows, origins.unwrap_or(all))
    }
}

fn scan(node: &Plan) -> Expected {
    let rows = estimate_rows(node);
    let origins = node.downcast_ref::<DataSourceExec>().and_then(scanned).and_then(|(source, columns)| {
        let table = Rc::new(Sampler::of(source)?);
        Some(
            columns
                .iter()
                .map(|&column| Some(Origin { table: table.clone(), column, most: rows, keeps_order: true }))
                .collect(),
        )
    });
    Expected::new(rows, origins.unwrap_or_default())
}

fn passing_share(filter: &FilterExec, input: &Expected) -> f64 {
    let tried = |condition: &Expr| {
        let schema = filter.input().schema();
        let mut samples = HashMap::new();
        for column in collect_columns(condition) {
            let origin = input.origins.get(column.index())?.as_ref()?;
            samples.insert(column.index(), origin.table.sample(origin.column)?.values.clone());
        }
        let rows = samples.values().next()?.len();
        let columns = schema.fields().iter().enumerate().map(|(at, field)| {
            (
                field.name(),
                samples.remove(&at).unwrap_or_else(|| new_null_array(field.data_type(), rows)),
                true,
            )
        });
        let batch = RecordBatch::try_from_iter_with_nullable(columns).ok()?;
        let verdicts = condition.evaluate(&batch).ok()?.into_array(rows).ok()?;
        // The sample may have missed a few.
        Some((verdicts.as_boolean_opt()?.true_count() as f64).max(0.5) / rows.max(1) as f64)
    };
    let parts = split_conjunction(filter.predicate());
    if !filter.input().is::<DataSourceExec>() || is_volatile(filter.predicate()) {
        return USUAL_SHARE;
    }
    tried(filter.predicate())
        .unwrap_or_else(|| parts.into_iter().filter_map(tried).product::<f64>() * USUAL_SHARE)
}
