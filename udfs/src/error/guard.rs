//! Keeps a boolean `CASE` that calls `error` lazy.
//!
//! DataFusion simplifies a short boolean `CASE` into `AND`s and `OR`s, which evaluate a branch for rows that do
//! not take it. It leaves the equivalent `CASE true WHEN …` alone.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Case, Expr, ExprSchemable, LogicalPlan, lit};
use datafusion::optimizer::AnalyzerRule;

use super::Error;
use crate::rewrite::replace_expressions;

#[derive(Debug)]
pub(crate) struct GuardErrors;

impl AnalyzerRule for GuardErrors {
    fn name(&self) -> &str {
        "guard_errors"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        replace_expressions(plan, is_case_with_error, |case, input| Ok(keep_lazy(case, input)))
    }
}

/// Guards `expr` if it is such a `CASE`. The guard is harmless, so one of unknown type gets it too.
pub(crate) fn keep_lazy(mut expr: Expr, input: &DFSchema) -> Expr {
    if is_case_with_error(&expr)
        && matches!(expr.get_type(input), Ok(DataType::Boolean) | Err(_))
        && let Expr::Case(case) = &mut expr
    {
        case.expr = Some(Box::new(lit(true)));
    }
    expr
}

fn is_case_with_error(expr: &Expr) -> bool {
    let is_error =
        |expr: &Expr| matches!(expr, Expr::ScalarFunction(call) if call.func.inner().is::<Error>());
    matches!(expr, Expr::Case(Case { expr: None, .. }))
        && matches!(expr.exists(|e| Ok(is_error(e))), Ok(true))
}
