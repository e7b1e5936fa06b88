//! The plan for some of a node's rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{
    Aggregate, EmptyRelation, Expr, LogicalPlan, LogicalPlanBuilder as Plan, Window,
};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::among::Among;
use super::state::{Moment, Run, Wanted};
use crate::bind::value_name;
use crate::common::{Result, check_interrupt};
use crate::execute::plans::{column, join, pick, position_of, renumber, scan, select};
use crate::execute::views::recipe::{Node, Op, cast_column};

impl Run<'_> {
    pub(super) fn rows<'b>(
        &'b self,
        node: &'b Node,
        moment: Moment,
        wanted: Wanted,
    ) -> BoxFuture<'b, Result<Plan>> {
        async move {
            check_interrupt()?;
            let has_drawn_them =
                moment == Moment::New && (self.changes.is_none() || wanted.origin().is_some());
            match (&node.op, &wanted) {
                (_, Wanted::Among(among)) if among.is_empty() => no_rows(node),
                (Op::Number { .. }, _) if has_drawn_them => {
                    self.numbered.get(&node.id).cloned().map_or_else(|| no_rows(node), Ok)
                }
                (Op::Changes, Wanted::Changed(_)) => self
                    .changed
                    .get(&(node.id, moment))
                    .map_or_else(|| no_rows(node), |rows| Ok(rows.clone())),
                (Op::Scan { table, columns }, _) => self.scan(node, table, columns, moment, wanted).await,
                (Op::Join(join), _) => self.joined(node, join, moment, wanted).await,
                (Op::Union, _) => {
                    let mut branches = Vec::new();
                    for input in node
                        .inputs
                        .iter()
                        .filter(|it| wanted.origin().is_none_or(|origin| it.has_track(origin)))
                    {
                        branches.push(self.rows(input, moment, wanted.clone()).await?);
                    }
                    let first = branches.remove(0);
                    renumber(branches.into_iter().try_fold(first, |all, more| all.union(more.build()?))?, 0)
                }
                (Op::Other(plan), _) => self.other(node, plan, moment).await,
                _ => self.apply(node, self.input_rows(node, moment, wanted).await?).await,
            }
        }
        .boxed()
    }

    /// Just the rows that meet the condition.
    pub(super) async fn exactly(&self, node: &Node, moment: Moment, among: Among) -> Result<Plan> {
        among.keep(self.context, self.rows(node, moment, Wanted::Among(among.clone())).await?)
    }

    /// The condition that the `columns` of `rows` put on `others`.
    pub(super) async fn values_of(&self, rows: Plan, columns: &[usize], others: &[usize]) -> Result<Among> {
        Ok(Among::new(self.scratch.hold(pick(rows, columns.to_vec())?.distinct()?).await?, others))
    }

    /// The node's own track, as a condition on these columns.
    pub(super) fn touched_in(&self, node: &Node, columns: &[usize]) -> Option<Among> {
        self.touched.get(&node.id).map(|keys| Among::new(keys.clone(), columns))
    }

    /// What a node with one input needs of it. Groups and partitions are always whole.
    pub(super) async fn input_rows(&self, node: &Node, moment: Moment, wanted: Wanted) -> Result<Plan> {
        let input = &node.inputs[0];
        let keys = match &node.op {
            Op::Group { keys, .. } | Op::Window { keys, .. } | Op::Number { keys, .. } => Some(keys),
            _ => None,
        };
        let among = match (wanted, node.own_track()) {
            (wanted, Some(track)) if wanted.origin() == Some(node.id) => {
                return match self.touched_in(node, keys.unwrap_or(&track.columns)) {
                    Some(among) => self.exactly(input, moment, among).await,
                    None => no_rows(input),
                };
            }
            (Wanted::Among(among), _) => among,
            (wanted, _) => return self.rows(input, moment, wanted).await,
        };
        // A computed value is not tested further down, where it might fail for rows that a filter removes.
        let among = among.moved(|at| match &node.op {
            Op::Project(values) => values[at].try_as_col().and_then(position_of).or_else(|| {
                let is_integer = |node: &Node, at: usize| node.columns[at].kind.is_integer();
                cast_column(&values[at]).filter(|&from| is_integer(node, at) && is_integer(input, from))
            }),
            Op::Unnest { columns, .. } => Some(at).filter(|at| !columns.contains(at)),
            Op::Group { by, .. } => by.get(at).copied(),
            _ => Some(at).filter(|&at| at < input.width()),
        });
        match (among, keys) {
            (Some(among), None) => self.rows(input, moment, Wanted::Among(among.fitted_to(input))).await,
            (Some(among), Some(keys)) if !keys.is_empty() => {
                let whole = match among.moved(|at| Some(at).filter(|at| keys.contains(at))) {
                    Some(on_keys) => on_keys,
                    None => self.values_of(self.exactly(input, moment, among).await?, keys, keys).await?,
                };
                self.exactly(input, moment, whole).await
            }
            _ => self.rows(input, moment, Wanted::All).await,
        }
    }

    async fn apply(&self, node: &Node, input: Plan) -> Result<Plan> {
        let named = |calls: &[Expr], first: usize| -> Vec<Expr> {
            calls.iter().zip(first..).map(|(call, at)| call.clone().alias(value_name(at))).collect()
        };
        let width = node.inputs[0].width();
        Ok(match &node.op {
            Op::Filter(condition) => input.filter(condition.clone())?,
            Op::Project(values) => select(input, values.clone())?,
            Op::Sort(order) => input.sort(order.clone())?,
            Op::Unnest { columns, options } => {
                let lists = columns.iter().map(|&at| Column::new_unqualified(value_name(at))).collect();
                input.unnest_columns_with_options(lists, options.clone())?
            }
            Op::Group { by, calls, .. } => {
                let by = by.iter().map(|&at| column(at)).collect();
                renumber(
                    LogicalPlan::Aggregate(Aggregate::try_new(
                        input.build()?.into(),
                        by,
                        named(calls, width),
                    )?)
                    .into(),
                    0,
                )?
            }
            Op::Window { calls, .. } => {
                LogicalPlan::Window(Window::try_new(named(calls, width), input.build()?.into())?).into()
            }
            Op::Number { by, keys, map } => {
                let rows = self.scratch.hold(input).await?.rows(self.context)?;
                let map = &self.maps[*map].0;
                let in_map: Vec<_> = keys.iter().filter_map(|at| by.iter().position(|it| it == at)).collect();
                let known = match keys.is_empty() {
                    true => scan(self.context, map, None)?,
                    false => {
                        let needed: Vec<_> = (0..by.len()).collect();
                        self.values_of(rows.clone(), keys, &in_map)
                            .await?
                            .narrow_scan(self.context, map, &needed)
                            .await?
                    }
                };
                with_key(rows, by, known)?
            }
            _ => input,
        })
    }

    async fn scan(
        &self,
        node: &Node,
        key: &str,
        columns: &[usize],
        moment: Moment,
        wanted: Wanted,
    ) -> Result<Plan> {
        let change = self.changes.and_then(|changes| changes.get(key));
        let table = match (moment, change) {
            (Moment::Old | Moment::Deleted, Some(change)) => &change.old,
            _ => &self.tables[key],
        };
        let among =
            if let Wanted::Among(among) = wanted { among.moved(|at| columns.get(at).copied()) } else { None };
        let rows = match (moment, change, among) {
            (Moment::Deleted, Some(change), _) => scan(self.context, table, Some(&change.rows.deleted))?,
            (Moment::Inserted, Some(change), _) => scan(self.context, table, Some(&change.rows.inserted))?,
            (Moment::Deleted | Moment::Inserted, None, _) => return no_rows(node),
            (.., Some(among)) => among.narrow_scan(self.context, table, columns).await?,
            (.., None) => scan(self.context, table, None)?,
        };
        pick(rows, columns.to_vec())
    }

    /// The planned operator, on inputs whose columns have their old names.
    async fn other(&self, node: &Node, plan: &LogicalPlan, moment: Moment) -> Result<Plan> {
        let mut inputs = Vec::new();
        for (input, planned) in node.inputs.iter().zip(plan.inputs()) {
            let names = planned.schema().columns().into_iter().enumerate();
            let values: Vec<_> =
                names.map(|(at, it)| column(at).alias_qualified(it.relation, it.name)).collect();
            inputs.push(self.rows(input, moment, Wanted::All).await?.project(values)?.build()?);
        }
        let mut inputs = inputs.into_iter();
        let plan = plan.clone().map_children(|old| Ok(Transformed::yes(inputs.next().unwrap_or(old))))?.data;
        renumber(plan.recompute_schema()?.into(), 0)
    }
}

pub(super) fn no_rows(node: &Node) -> Result<Plan> {
    let fields =
        node.columns.iter().enumerate().map(|(at, it)| Field::new(value_name(at), it.kind.clone(), true));
    let schema = Arc::new(DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?);
    Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }).into())
}

/// The rows, each with the key that the map has for its columns `by`.
pub(super) fn with_key(rows: Plan, by: &[usize], map: Plan) -> Result<Plan> {
    let width = rows.schema().fields().len();
    let own: Vec<_> = (0..by.len()).collect();
    pick(join(rows, by, map, &own)?, (0..width).chain([width + by.len()]))
}
