//! Makes the operators of a tree. Each condition is tested at the first join that has all its inputs.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{JoinSide, JoinType, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::conjunction_opt;
use datafusion::physical_expr::expressions::{BinaryExpr, Column};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExecBuilder;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::projection::ProjectionExec;

use super::graph::{Graph, Set, Term, Tree};
use crate::operators::Plan;
use crate::rules::physical::columns::{Expr, column, replace_columns};

struct Built {
    plan: Plan,
    set: Set,
    /// The graph's numbers of its columns.
    columns: Vec<usize>,
}

impl Built {
    fn place(&self, value: &Expr) -> Result<Expr> {
        let own = |wanted| self.columns.iter().position(|&it| it == wanted).map(|at| column(&self.plan, at));
        replace_columns(value, &own).ok_or_else(|| internal_datafusion_err!("a join has lost a column"))
    }
}

pub(super) fn build(graph: &Graph, tree: &Tree, schema: &SchemaRef) -> Result<Plan> {
    let built = operators(graph, tree)?;
    let named = graph.output.iter().zip(schema.fields()).map(|(&at, field)| {
        Ok((built.place(&(Arc::new(Column::new("", at)) as Expr))?, field.name().clone()))
    });
    Ok(Arc::new(ProjectionExec::try_new(named.collect::<Result<Vec<_>>>()?, built.plan)?))
}

fn operators(graph: &Graph, tree: &Tree) -> Result<Built> {
    let (a, b, own_join) = match tree {
        &Tree::Input(at) => {
            let input = &graph.inputs[at];
            let columns = (input.first_column..).take(input.plan.schema().fields().len()).collect();
            return Ok(Built { plan: input.plan.clone(), set: 1 << at, columns });
        }
        Tree::Join(a, b) => {
            let own_join = if let Tree::Input(at) = **b { graph.inputs[at].own_join.as_ref() } else { None };
            (operators(graph, a)?, operators(graph, b)?, own_join)
        }
    };
    let set = a.set | b.set;
    let (mut keys, mut others) = inner_conditions(graph, a.set, b.set, own_join.is_none());
    let mut afterwards = Vec::new();
    if let Some((_, on)) = own_join {
        keys = on.keys.iter().map(|pair| pair.clone().map(|term| term.value)).collect();
        afterwards =
            std::mem::replace(&mut others, on.others.iter().map(|term| term.value.clone()).collect());
    }
    let kind = own_join.map_or(JoinType::Inner, |(kind, _)| *kind);
    let mut needed = needed_above(graph, set);
    needed.extend(afterwards.iter().flat_map(columns_of));
    let given =
        a.columns.iter().chain(b.columns.iter().filter(|_| matches!(kind, JoinType::Inner | JoinType::Left)));
    let (kept, columns) = given.enumerate().filter(|(_, column)| needed.contains(column)).unzip();

    let on =
        keys.iter().map(|[ours, theirs]| Ok((a.place(ours)?, b.place(theirs)?))).collect::<Result<_>>()?;
    let filter = conjunction_opt(others).map(|condition| join_filter(&condition, &a, &b)).transpose()?;
    let join =
        HashJoinExecBuilder::new(a.plan, b.plan, on, kind).with_filter(filter).with_projection(Some(kept));
    let mut built = Built { plan: join.build_exec()?, set, columns };
    if let Some(condition) = conjunction_opt(afterwards) {
        built.plan = Arc::new(FilterExec::try_new(built.place(&condition)?, built.plan)?);
    }
    Ok(built)
}

/// The keys and other conditions that fall due when the two sets meet.
fn inner_conditions(graph: &Graph, a: Set, b: Set, takes_keys: bool) -> (Vec<[Expr; 2]>, Vec<Expr>) {
    let is_due =
        |inputs: Set| inputs & !(a | b) == 0 && inputs & !a != 0 && (inputs & !b != 0 || !takes_keys);
    let due =
        graph.conditions.others.iter().filter(|term| is_due(term.inputs) || is_of_one(term, a, b, graph));
    let mut others: Vec<_> = due.map(|term| term.value.clone()).collect();
    let mut keys = Vec::new();
    for [x, y] in graph.conditions.keys.iter().filter(|[x, y]| is_due(x.inputs | y.inputs)) {
        match [[x, y], [y, x]].into_iter().find(|[x, y]| takes_keys && x.is_within(a) && y.is_within(b)) {
            Some(pair) => keys.push(pair.map(|term| term.value.clone())),
            None => others.push(Arc::new(BinaryExpr::new(x.value.clone(), Operator::Eq, y.value.clone()))),
        }
    }
    // What follows from two equalities is a key too.
    for class in graph.classes.iter().filter(|_| takes_keys) {
        let has_key = keys.iter().any(|[ours, _]| class.iter().any(|term| term.value.eq(ours)));
        if let ([Some(x), Some(y)], false) =
            ([a, b].map(|set| class.iter().find(|it| it.is_within(set))), has_key)
        {
            keys.push([x.value.clone(), y.value.clone()]);
        }
    }
    keys.dedup();
    (keys, others)
}

/// A condition on one plain input falls due at that input's first join.
fn is_of_one(term: &Term, a: Set, b: Set, graph: &Graph) -> bool {
    let is_plain = || graph.inputs[term.inputs.trailing_zeros() as usize].own_join.is_none();
    term.inputs.is_power_of_two() && [a, b].contains(&term.inputs) && is_plain()
}

fn needed_above(graph: &Graph, set: Set) -> BTreeSet<usize> {
    let waiting = graph.inputs.iter().enumerate().filter(|(at, _)| set >> at & 1 == 0);
    let own_joins = waiting.filter_map(|(_, input)| input.own_join.as_ref()).flat_map(|(_, on)| on.terms());
    let open_classes =
        graph.classes.iter().filter(|class| class.iter().any(|term| !term.is_within(set))).flatten();
    let others = graph.conditions.others.iter().filter(|term| !term.is_within(set));
    let terms = own_joins.chain(open_classes).chain(others);
    terms.flat_map(|term| columns_of(&term.value)).chain(graph.output.iter().copied()).collect()
}

fn columns_of(value: &Expr) -> BTreeSet<usize> {
    collect_columns(value).iter().map(Column::index).collect()
}

fn join_filter(condition: &Expr, a: &Built, b: &Built) -> Result<JoinFilter> {
    let used = columns_of(condition);
    let (mut numbers, mut places, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    for (input, side) in [(a, JoinSide::Left), (b, JoinSide::Right)] {
        for (index, &number) in input.columns.iter().enumerate().filter(|(_, number)| used.contains(number)) {
            numbers.push(number);
            places.push(ColumnIndex { index, side });
            fields.push(input.plan.schema().field(index).clone());
        }
    }
    let own = |wanted| {
        numbers
            .iter()
            .position(|&it| it == wanted)
            .map(|at| Arc::new(Column::new(fields[at].name(), at)) as Expr)
    };
    let condition = replace_columns(condition, &own)
        .ok_or_else(|| internal_datafusion_err!("a join has lost a column"))?;
    Ok(JoinFilter::new(condition, places, Arc::new(Schema::new(fields))))
}
