//! The pass that settles the type of every expression in a plan.
//!
//! Around each step of DataFusion's coercion it first picks the types that DataFusion would pick badly, and
//! then replaces the operations that it would compute badly. It runs as soon as a query is planned, so that
//! a new table or a view gets the types that the rows will have. A second run changes nothing.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRewriter};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr::{InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::{NamePreserver, coerce_plan_expr_for_schema};
use datafusion::logical_expr::expr_schema::cast_subquery;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, Join, LogicalPlan, Union, Values};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::arithmetic::{check_days, check_numbers};
use super::bags::count_copies;
use super::calls::fit_call;
use super::casts::{convert, correct_cast};
use super::common_type::{compared_type, make_comparable, merge, merged_type};
use super::operands::fit_operands;
use super::sum::check_aggregate;
use crate::dialect::limits::check_copies;

pub(crate) fn resolve(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|plan| resolve_node(plan).map(Transformed::yes)).data()
}

pub(crate) fn resolve_expression(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    expr.transform_up(|expr| resolve_operation(expr, schema).map(Transformed::yes)).data()
}

fn resolve_node(plan: LogicalPlan) -> Result<LogicalPlan> {
    let schema = match &plan.inputs()[..] {
        [only] => only.schema().clone(),
        inputs => Arc::new(merge_schema(inputs)),
    };
    let names = NamePreserver::new(&plan);
    let resolved = plan.map_expressions(|expr| {
        if matches!(expr, Expr::Column(_)) {
            return Ok(Transformed::no(expr));
        }
        check_copies(&expr)?;
        let name = names.save(&expr);
        Ok(Transformed::yes(name.restore(resolve_expression(expr, &schema)?)))
    });
    match resolved.data()? {
        LogicalPlan::Union(union) => resolve_union(union),
        LogicalPlan::Values(values) => resolve_values(values),
        LogicalPlan::Join(join) => count_copies(resolve_join_keys(join)?),
        // It has its input's columns, whatever they are.
        filter @ LogicalPlan::Filter(_) => Ok(filter),
        other => other.recompute_schema(),
    }
}

/// The operands are resolved already.
fn resolve_operation(mut expr: Expr, schema: &DFSchema) -> Result<Expr> {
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
            if let Some(common) = compared_type(&types).filter(|_| types[0] != types[1]) {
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
fn resolve_join_keys(mut join: Join) -> Result<Join> {
    for (left, right) in &mut join.on {
        let types = [left.get_type(join.left.schema())?, right.get_type(join.right.schema())?];
        if let Some(common) = compared_type(&types) {
            convert(left, &types[0], &common);
            convert(right, &types[1], &common);
        }
    }
    Ok(join)
}

fn resolve_union(mut union: Union) -> Result<LogicalPlan> {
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
    TypeCoercionRewriter::coerce_union(union)
}

/// The planner has cast each value to its column's type as it saw it then, which may have been nanoseconds.
fn resolve_values(Values { schema, mut values }: Values) -> Result<LogicalPlan> {
    let nothing = DFSchema::empty();
    let mut common = Vec::new();
    for (column, field) in schema.fields().iter().enumerate() {
        let merged = merged_type(std::slice::from_ref(field.data_type()));
        let wanted = merged.unwrap_or_else(|| field.data_type().clone());
        for value in values.iter_mut().filter_map(|row| row.get_mut(column)) {
            *value = mem::take(value).unalias();
            convert(value, &value.get_type(&nothing)?, &wanted);
        }
        common.push(Some(wanted));
    }
    Ok(LogicalPlan::Values(Values { schema: Arc::new(retyped(&schema, common.into_iter())?), values }))
}

/// `None` keeps a column's type.
fn retyped(schema: &DFSchema, types: impl Iterator<Item = Option<DataType>>) -> Result<DFSchema> {
    let fields = schema.fields().iter().zip(types).map(|(field, wanted)| match wanted {
        Some(wanted) => Arc::new(Field::clone(field).with_data_type(wanted)),
        None => field.clone(),
    });
    let qualifiers = schema.iter().map(|(qualifier, _)| qualifier.cloned()).collect();
    let fields = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    DFSchema::from_field_specific_qualified_schema(qualifiers, &fields)
}
