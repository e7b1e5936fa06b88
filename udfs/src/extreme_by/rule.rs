//! Turns `max_by(…) OVER (…)` from an aggregate over a frame into a call of [`SlidingExtreme`].
//!
//! DataFusion gives a window function either its frames one at a time, found with `ScalarValue`s, or the whole
//! partition with neither frame nor `ORDER BY`. So the frame goes into the function and the sort keys into its
//! arguments. The call keeps its place in its `Window` node, and so shares that node's sort.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, WindowFunctionDefinition, WindowUDF, when};
use datafusion::optimizer::AnalyzerRule;

use super::frame::Frame;
use super::window::SlidingExtreme;
use super::{Extreme, ExtremeBy};

#[derive(Debug)]
pub(crate) struct SlideExtremes;

impl AnalyzerRule for SlideExtremes {
    fn name(&self) -> &str {
        "slide_extremes"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|plan| {
            let LogicalPlan::Window(window) = &plan else {
                return Ok(Transformed::no(plan));
            };
            let input = Arc::clone(window.input.schema());
            let names = NamePreserver::new(&plan);
            plan.map_expressions(|expr| {
                let name = names.save(&expr);
                let rewritten = expr.transform_up(|expr| match expr {
                    Expr::WindowFunction(call) => match extreme_of(&call) {
                        Some(extreme) => slide(extreme, *call, &input).map(Transformed::yes),
                        None => Ok(Transformed::no(Expr::WindowFunction(call))),
                    },
                    other => Ok(Transformed::no(other)),
                })?;
                Ok(rewritten.update_data(|expr| name.restore(expr)))
            })
        })
        .data()
    }
}

fn extreme_of(call: &WindowFunction) -> Option<Extreme> {
    match &call.fun {
        WindowFunctionDefinition::AggregateUDF(function) => {
            function.inner().downcast_ref::<ExtremeBy>().map(|function| function.extreme)
        }
        WindowFunctionDefinition::WindowUDF(_) => None,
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
