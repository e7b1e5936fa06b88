//! The pass that settles the type of every expression in a plan.
//!
//! Around each step of DataFusion's coercion it first picks the types that DataFusion would pick badly, and
//! then replaces the operations that it would compute badly. The binder runs it on each operator, so that
//! the next one, and a new table, get the types that the rows will have. A second run changes nothing.

mod bags;
mod calls;
mod frames;
mod interval_groups;
mod operands;
mod remaining;
mod values;

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRewriter};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::{InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::expr_schema::cast_subquery;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan, Projection, Union};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

pub(crate) use calls::is_blind_to_order;
pub(crate) use operands::Operands;
pub(crate) use remaining::{CoerceRemaining, is_plain_value};

use super::limits::check_copies;
use crate::common::type_name;
use crate::functions::{
    check_aggregate, check_days, check_numbers, compared_type, convert, correct_cast, fit_sort_keys,
    make_comparable, merge, merged_type, retyped,
};
use bags::count_copies;
use calls::fit_call;
use interval_groups::group_by_length;
use operands::fit_operands;
use values::coerce_values;

/// For a plan that has been built on settled ones, by other code than the binder's.
pub(crate) fn coerce(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up(|node| coerce_operator(node).map(Transformed::yes)).data()
}

pub(crate) fn coerce_expression(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    expr.transform_up(|part| coerce_operation(part, schema).map(Transformed::yes)).data()
}

/// Its inputs and subqueries are settled already.
pub(crate) fn coerce_operator(plan: LogicalPlan) -> Result<LogicalPlan> {
    let schema = match &plan.inputs()[..] {
        [only] => only.schema().clone(),
        inputs => Arc::new(merge_schema(inputs)),
    };
    let names = NamePreserver::new(&plan);
    let coerce_column = |expr: Expr| {
        if is_plain_value(&expr) {
            return Ok(Transformed::no(expr));
        }
        check_copies(&expr)?;
        let name = names.save(&expr);
        Ok(Transformed::yes(name.restore(coerce_expression(expr, &schema)?)))
    };
    let coerced = plan.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(coerce_column),
        _ => coerce_column(expr),
    });
    match coerced.data()? {
        LogicalPlan::Union(union) => coerce_union(union),
        LogicalPlan::Values(values) => coerce_values(values),
        LogicalPlan::Join(join) => count_copies(coerce_join_keys(join)?),
        LogicalPlan::Sort(mut sort) => {
            fit_sort_keys(&mut sort.expr, &schema).map(|()| LogicalPlan::Sort(sort))
        }
        // It has its input's columns, whatever they are.
        filter @ LogicalPlan::Filter(_) => Ok(filter),
        other => group_by_length(other.recompute_schema()?),
    }
}

/// The same as settling a new projection, but it works out the schema only once.
pub(crate) fn coerced_projection(input: Arc<LogicalPlan>, values: Vec<Expr>) -> Result<LogicalPlan> {
    let settle = |value: Expr| {
        if is_plain_value(&value) {
            return Ok(value);
        }
        check_copies(&value)?;
        let name = NamePreserver::new_for_projection().save(&value);
        let coerced = coerce_expression(value.clone(), input.schema());
        // Asking for the type gives the clearer message.
        Ok(name.restore(coerced.map_err(|error| value.to_field(input.schema()).err().unwrap_or(error))?))
    };
    let values = values.into_iter().map(settle).collect::<Result<_>>()?;
    Projection::try_new(values, input).map(LogicalPlan::Projection)
}

/// The operands are coerced already.
fn coerce_operation(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
    match expr {
        Expr::Column(_) | Expr::Literal(..) | Expr::Alias(_) | Expr::ScalarSubquery(_) | Expr::Exists(_) => {
            return Ok(expr);
        }
        Expr::Cast(_) | Expr::TryCast(_) => return correct_cast(&mut expr, schema).map(|()| expr),
        // Always boolean, and asking for the type of each link of a long chain would take quadratic time.
        Expr::BinaryExpr(ref link) if link.op.is_logic_operator() => return Ok(expr),
        _ => {}
    }
    choose_types(&mut expr, schema)?;
    check_days(&mut expr, schema)?;
    let coerced = TypeCoercionRewriter::new(schema).f_up(expr)?.data;
    let correct = |mut operand| correct_cast(&mut operand, schema).map(|()| Transformed::yes(operand));
    let mut expr = coerced.map_children(correct).data()?;
    check_numbers(&mut expr, schema)?;
    check_aggregate(&mut expr, schema)?;
    Ok(expr)
}

fn choose_types(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    match expr {
        Expr::BinaryExpr(binary) => fit_operands(&mut binary.left, binary.op, &mut binary.right, schema)?,
        Expr::Between(range) => {
            make_comparable(vec![&mut range.expr, &mut range.low, &mut range.high], schema)?
        }
        Expr::InList(test) => {
            make_comparable([&mut *test.expr].into_iter().chain(&mut test.list).collect(), schema)?
        }
        Expr::InSubquery(InSubquery { expr, subquery, .. })
        | Expr::SetComparison(SetComparison { expr, subquery, .. }) => {
            let Some(column) = subquery.subquery.schema().fields().first() else { return Ok(()) };
            let types = [expr.get_type(schema)?, column.data_type().clone()];
            // DataFusion would take a date for its number of days.
            if types.iter().any(DataType::is_temporal) && types.iter().any(DataType::is_numeric) {
                return plan_err!(
                    "{} cannot be compared with {}",
                    type_name(&types[0]),
                    type_name(&types[1])
                );
            } else if let Some(common) = compared_type(&types).filter(|_| types[0] != types[1]) {
                convert(expr, &types[0], &common);
                *subquery = cast_subquery(subquery.clone(), &common)?;
            }
        }
        Expr::Case(case) => {
            let (mut tests, mut results): (Vec<_>, Vec<_>) =
                case.when_then_expr.iter_mut().map(|(test, result)| (&mut **test, &mut **result)).unzip();
            if let Some(subject) = &mut case.expr {
                tests.push(subject);
                make_comparable(tests, schema)?;
            }
            results.extend(case.else_expr.as_deref_mut());
            merge(results, schema)?;
        }
        Expr::ScalarFunction(_) | Expr::AggregateFunction(_) | Expr::WindowFunction(_) => {
            fit_call(expr, schema)?
        }
        _ => {}
    }
    Ok(())
}

/// The keys of `INTERSECT` and `EXCEPT`.
fn coerce_join_keys(mut join: Join) -> Result<Join> {
    for (left, right) in &mut join.on {
        let types = [left.get_type(join.left.schema())?, right.get_type(join.right.schema())?];
        if let Some(common) = compared_type(&types) {
            convert(left, &types[0], &common);
            convert(right, &types[1], &common);
        }
    }
    Ok(join)
}

fn coerce_union(mut union: Union) -> Result<LogicalPlan> {
    let types_at = |column| {
        union.inputs.iter().map(|input| input.schema().field(column).data_type().clone()).collect::<Vec<_>>()
    };
    let common: Vec<_> =
        (0..union.schema.fields().len()).map(|column| merged_type(&types_at(column))).collect();
    for input in &mut union.inputs {
        let wanted = retyped(input.schema(), common.iter().cloned())?;
        if wanted.fields() != input.schema().fields() {
            *input = Arc::new(coerce_plan_expr_for_schema(Arc::unwrap_or_clone(mem::take(input)), &wanted)?);
        }
    }
    // Coercion starts from the types that the union had when it was planned.
    let first = union.inputs.iter().take(1).flat_map(|input| input.schema().fields());
    union.schema = Arc::new(retyped(&union.schema, first.map(|field| Some(field.data_type().clone())))?);
    // DataFusion relies on each branch having the union's names, but does not always see to it.
    let names = union.schema.columns();
    for input in union.inputs.iter_mut().filter(|input| input.schema().columns() != names) {
        let renamed = input.schema().columns().into_iter().zip(&names);
        let renamed =
            renamed.map(|(own, name)| Expr::Column(own).alias_qualified(name.relation.clone(), &name.name));
        *input = Arc::new(LogicalPlan::Projection(Projection::try_new(renamed.collect(), input.clone())?));
    }
    TypeCoercionRewriter::coerce_union(union)
}
