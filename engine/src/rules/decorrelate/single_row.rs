//! What a scalar subquery means when it has no row, or more than one.
//!
//! The check for a second row is part of the expression that uses the value, so an outer row that is filtered
//! out, or that takes another branch of a `CASE`, does not fail.

use std::sync::Arc;

use datafusion::arrow::array::BooleanArray;
use datafusion::arrow::compute::max;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::cast::as_int64_array;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::common::{Column, DFSchema, Result, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, LogicalPlan, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, lit,
};
use serde::{Deserialize, Serialize};

use super::{build, hosts};
use crate::common::portable;

/// False for no row, true for one, and an error for more.
pub(super) fn is_single(row_count: Expr) -> Expr {
    // Volatile, so that the optimiser does not move a call to where it would see more rows.
    let signature = Signature::exact(vec![DataType::Int64], Volatility::Volatile);
    ScalarUDF::from(SingleRow { signature }).call(vec![row_count])
}

/// DataFusion turns a boolean `CASE WHEN` into `AND`s and `OR`s, which are eager. It leaves `CASE true WHEN` alone.
pub(super) fn keep_lazy(mut expr: Expr, input: &DFSchema) -> Expr {
    if matches!(&expr, Expr::Case(case) if case.expr.is_none())
        && build::contains(&expr, is_check)
        && matches!(expr.get_type(input), Ok(DataType::Boolean) | Err(_))
        && let Expr::Case(case) = &mut expr
    {
        case.expr = Some(Box::new(lit(true)));
    }
    expr
}

/// Makes the uncorrelated scalar subqueries of one operator nullable, where they may have no row.
///
/// DataFusion believes that a subquery which selects a `NOT NULL` column or a constant is never NULL.
pub(super) fn allow_no_row(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let may_be_missing = |part: &Expr| matches!(part, Expr::ScalarSubquery(scalar) if !is_safe(&scalar.subquery) && !hosts::needs_join(part));
    if !build::operator_contains(&plan, may_be_missing)? {
        return Ok(Transformed::no(plan));
    }
    let make_nullable = |mut part: Expr| {
        if may_be_missing(&part)
            && let Expr::ScalarSubquery(scalar) = &mut part
        {
            let columns = scalar.subquery.schema().columns();
            let nullable = |column: &Column| {
                build::named(build::case(vec![(is_single(lit(1_i64)), column.clone().into())], None), column)
            };
            let exprs = columns.iter().map(nullable).collect();
            scalar.subquery = Arc::new(build::project(scalar.subquery.as_ref().clone(), exprs)?);
        }
        Ok(Transformed::yes(part))
    };
    build::map_expressions(plan, |expr| expr.transform_up(make_nullable).data()).map(Transformed::yes)
}

/// Whether the plan always has a row, or has been made nullable.
fn is_safe(plan: &LogicalPlan) -> bool {
    let is_nullable = |expr: &Expr| {
        matches!(expr.clone().unalias(), Expr::Case(case)
            if case.else_expr.is_none() && case.when_then_expr.iter().all(|(when, _)| is_check(when)))
    };
    has_a_row(plan) || matches!(plan, LogicalPlan::Projection(select) if select.expr.iter().all(is_nullable))
}

fn has_a_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(select) => has_a_row(&select.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        _ => false,
    }
}

fn is_check(part: &Expr) -> bool {
    matches!(part, Expr::ScalarFunction(call) if call.func.inner().is::<SingleRow>())
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SingleRow {
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl ScalarUDFImpl for SingleRow {
    fn name(&self) -> &str {
        "single_row"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [counts] = take_function_args(self.name(), args.args)?;
        let counts = counts.into_array(args.number_rows)?;
        let counts = as_int64_array(&counts)?;
        if let Some(rows @ 2..) = max(counts) {
            return exec_err!("a subquery used as a value returned more than one row ({rows})");
        }
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::from_unary(counts, |rows| rows == 1))))
    }
}
