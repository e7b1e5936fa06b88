//! Turns `max_by(…) OVER (…)` from an aggregate over a frame into a call of [`SlidingExtreme`].
//!
//! DataFusion gives a window function either its frames one at a time, found with `ScalarValue`s, or the whole
//! partition with neither frame nor `ORDER BY`. So the frame goes into the function and the sort keys into its
//! arguments. The call keeps its place in its `Window` node, and so shares that node's sort.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{Expr, LogicalPlan, WindowFunctionDefinition, WindowUDF, when};
use datafusion::optimizer::AnalyzerRule;

use super::frame::Frame;
use super::window::SlidingExtreme;
use super::{Extreme, ExtremeBy};
use crate::rewrite::replace_expressions;

#[derive(Debug)]
pub(crate) struct PlanExtremes;

impl AnalyzerRule for PlanExtremes {
    fn name(&self) -> &str {
        "plan_extremes"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        replace_expressions(plan, |expr| extreme_of(expr).is_some(), plan_call)
    }
}

fn extreme_of(expr: &Expr) -> Option<Extreme> {
    let function = match expr {
        Expr::AggregateFunction(call) => &call.func,
        Expr::WindowFunction(call) => match &call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => function,
            WindowFunctionDefinition::WindowUDF(_) => return None,
        },
        _ => return None,
    };
    function.inner().downcast_ref::<ExtremeBy>().map(|function| function.extreme)
}

fn plan_call(call: Expr, input: &DFSchema) -> Result<Expr> {
    match (extreme_of(&call), call) {
        (Some(extreme), Expr::WindowFunction(call)) => slide(extreme, *call, input),
        (Some(_), Expr::AggregateFunction(mut call)) => {
            // Duplicates cannot change the result, and DataFusion's optimizer fails on `f(DISTINCT a, a)`.
            call.params.distinct = false;
            Ok(Expr::AggregateFunction(call))
        }
        (_, other) => Ok(other),
    }
}

fn slide(extreme: Extreme, call: WindowFunction, input: &DFSchema) -> Result<Expr> {
    let name = extreme.function_name();
    let mut params = call.params;
    // For a RANGE frame without ORDER BY, DataFusion supplies a constant one.
    if params.order_by.iter().all(|sort| matches!(sort.expr, Expr::Literal(..))) {
        return plan_err!("{name} needs ORDER BY in its window, because ties go to the earliest row");
    }
    if params.null_treatment == Some(NullTreatment::IgnoreNulls) {
        return plan_err!("{name} does not take IGNORE NULLS; write FILTER (WHERE x IS NOT NULL)");
    }
    // Duplicates cannot change the result, and a row that fails the filter is as good as one without a `y`.
    params.distinct = false;
    if let (Some(filter), Some(y)) = (params.filter.take(), params.args.last_mut()) {
        *y = when(*filter, std::mem::take(y)).end()?;
    }
    let frame = Frame::new(&params.window_frame, &params.order_by, input)?;
    if frame.needs_keys() {
        params.args.extend(params.order_by.iter().map(|sort| sort.expr.clone()));
    }
    let function = Arc::new(WindowUDF::from(SlidingExtreme::new(extreme, frame)));
    Ok(WindowFunction { fun: function.into(), params }.into())
}
