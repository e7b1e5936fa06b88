//! Small constructors of plans and expressions. None coerces types or normalises names.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::tree_node::TreeNodeRecursion::{Continue, Stop};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, NullEquality, Result, ScalarValue};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Projection, Union,
    lit,
};

pub(super) fn columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

pub(super) fn named(expr: Expr, name: &Column) -> Expr {
    match expr.unalias() {
        Expr::Column(column) if column == *name => Expr::Column(column),
        other => other.alias_qualified(name.relation.clone(), &name.name),
    }
}

pub(super) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    if exprs == columns(input.schema()) {
        return Ok(input);
    }
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}

pub(super) fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

pub(super) fn aggregate(input: LogicalPlan, groups: Vec<Expr>, calls: Vec<Expr>) -> Result<LogicalPlan> {
    Aggregate::try_new(Arc::new(input), groups, calls).map(LogicalPlan::Aggregate)
}

pub(super) fn join(
    left: LogicalPlan,
    kind: JoinType,
    right: LogicalPlan,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    let condition = conjunction(conditions).or_else(|| (kind != JoinType::Inner).then(|| lit(true)));
    let left = Arc::new(left);
    let right = Arc::new(right);
    let nulls = NullEquality::NullEqualsNothing;
    Join::try_new(left, right, Vec::new(), condition, kind, JoinConstraint::On, nulls, false)
        .map(LogicalPlan::Join)
}

/// All that a join asks of a pair of rows, as conjuncts.
pub(super) fn join_conditions(join: &Join) -> Result<Vec<Expr>> {
    let mut conditions = Vec::new();
    for (left, right) in join.on.iter().cloned() {
        if join.null_equality == NullEquality::NullEqualsNull {
            let data_type = left.get_type(join.left.schema())?;
            conditions.extend(not_distinct(left, right, &data_type)?);
        } else {
            conditions.push(left.eq(right));
        }
    }
    conditions.extend(join.filter.clone().into_iter().flat_map(split_conjunction_owned));
    Ok(conditions)
}

/// `IS NOT DISTINCT FROM`, as plain equalities.
///
/// A DataFusion join has one rule for NULL in all its keys, and the optimiser moves keys between joins without
/// regard to that rule.
pub(super) fn not_distinct(left: Expr, right: Expr, data_type: &DataType) -> Result<Vec<Expr>> {
    if data_type.is_null() {
        return Ok(Vec::new());
    }
    let filler = lit(ScalarValue::new_default(data_type)?);
    let filled = |value: &Expr| or_else(value.clone(), filler.clone());
    Ok(vec![filled(&left).eq(filled(&right)), left.is_null().eq(right.is_null())])
}

pub(in crate::rules) fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then)));
    Expr::Case(Case::new(None, branches.collect(), otherwise.map(Box::new)))
}

pub(super) fn or_else(value: Expr, fallback: Expr) -> Expr {
    case(vec![(value.clone().is_not_null(), value)], Some(fallback))
}

/// The result of the aggregate `call` after an outer join, where a missing group stands for no rows.
pub(in crate::rules) fn or_empty_result(result: Expr, call: &Expr, data_type: &DataType) -> Result<Expr> {
    match call {
        Expr::Alias(alias) => or_empty_result(result, &alias.expr, data_type),
        Expr::AggregateFunction(call) => {
            let empty = call.func.default_value(data_type)?;
            Ok(if empty.is_null() { result } else { or_else(result, lit(empty)) })
        }
        _ => Ok(result),
    }
}

/// Puts `values`, one for each column of `schema`, in the place of those columns.
pub(super) fn inline(expr: Expr, schema: &DFSchema, values: &[Expr]) -> Result<Expr> {
    expr.transform_up(|expr| match &expr {
        Expr::Column(column) => {
            Ok(Transformed::yes(values[schema.index_of_column(column)?].clone().unalias()))
        }
        _ => Ok(Transformed::no(expr)),
    })
    .data()
}

/// Changes the expressions of one operator, but not the names of its columns.
pub(super) fn map_expressions(
    plan: LogicalPlan,
    mut change: impl FnMut(Expr) -> Result<Expr>,
) -> Result<LogicalPlan> {
    let names = NamePreserver::new(&plan);
    let is_sort = matches!(plan, LogicalPlan::Sort(_));
    plan.map_expressions(|expr| {
        let name = names.save(&expr);
        let changed = change(expr)?;
        Ok(Transformed::yes(if is_sort { changed } else { name.restore(changed) }))
    })
    .data()
}

pub(super) fn with_input(plan: LogicalPlan, input: &LogicalPlan) -> Result<LogicalPlan> {
    plan.map_children(|_| Ok(Transformed::yes(input.clone()))).data()?.recompute_schema()
}

/// A column may have become nullable, which DataFusion does not carry through a union.
pub(super) fn refresh_schema(plan: LogicalPlan) -> Result<LogicalPlan> {
    let LogicalPlan::Union(Union { inputs, schema }) = plan else { return plan.recompute_schema() };
    let fields = schema.iter().enumerate().map(|(position, (table, field))| {
        let nullable = inputs.iter().any(|input| input.schema().field(position).is_nullable());
        (table.cloned(), Arc::new(Field::clone(field).with_nullable(nullable)))
    });
    let schema = Arc::new(DFSchema::new_with_metadata(fields.collect(), schema.metadata().clone())?);
    Ok(LogicalPlan::Union(Union { inputs, schema }))
}

pub(super) fn contains(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    matches!(expr.exists(|part| Ok(test(part))), Ok(true))
}

/// Whether any expression of this one operator has such a part.
pub(super) fn operator_contains(plan: &LogicalPlan, test: impl Fn(&Expr) -> bool) -> Result<bool> {
    Ok(plan.apply_expressions(|expr| Ok(if contains(expr, &test) { Stop } else { Continue }))? == Stop)
}

/// Whether `test` holds for any operator, those of subqueries included.
pub(super) fn any_operator(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> Result<bool>) -> Result<bool> {
    Ok(plan.apply_with_subqueries(|operator| Ok(if test(operator)? { Stop } else { Continue }))? == Stop)
}
