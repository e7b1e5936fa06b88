//! `EXCLUDE` in a window's frame, which DataFusion lacks.
//!
//! The call becomes a window function of our own, [`Excluding`].

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, WindowFunctionDefinition, lit};

use super::amended::{Amended, keyed_extreme};
use crate::functions::{Excluding, FrameFunction};
use crate::syntax::Exclusion;

/// Stands as the last key of `PARTITION BY` until the call's types are settled, as for any other call.
pub(crate) fn exclusion_key(exclusion: Exclusion) -> Expr {
    lit(ScalarValue::LargeUtf8(Some(exclusion.clause().into())))
}

/// Takes a settled window.
pub(crate) fn exclude_from_frames(window: LogicalPlan) -> Result<LogicalPlan> {
    let input = window.inputs()[0].schema().clone();
    let replaced = window.map_expressions(|expr| expr.transform_up(|call| replace(call, &input)))?;
    replaced.transform_data(|window| window.recompute_schema().map(Transformed::yes)).data()
}

fn replace(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let last_key =
        if let Expr::WindowFunction(call) = &expr { call.params.partition_by.last() } else { None };
    let Some(exclusion) = Exclusion::ALL.into_iter().find(|&it| last_key == Some(&exclusion_key(it))) else {
        return Ok(Transformed::no(expr));
    };
    let result = expr.get_type(input)?;
    let Expr::WindowFunction(call) = &mut expr else { return Ok(Transformed::no(expr)) };
    let mut function = call.fun.clone();
    if let WindowFunctionDefinition::AggregateUDF(stock) = &mut function
        && let Some(amendment) = keyed_extreme(stock.name(), &result)
    {
        *stock = Arc::new(Amended { stock: stock.clone(), amendment }.into());
    }
    let params = &mut call.params;
    params.partition_by.pop();
    params.args.push(params.filter.take().map_or(lit(true), |condition| *condition));
    let is_distinct = std::mem::take(&mut params.distinct);
    let ignores_nulls = params.null_treatment == Some(NullTreatment::IgnoreNulls);
    let excluding = Excluding::new(FrameFunction { function, is_distinct, ignores_nulls, result }, exclusion);
    call.fun = WindowFunctionDefinition::WindowUDF(Arc::new(excluding.into()));
    Ok(Transformed::yes(expr))
}
