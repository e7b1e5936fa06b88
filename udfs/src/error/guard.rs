//! Keeps a boolean `CASE` lazy if a branch can fail, as `error`, a division or a cast can.
//!
//! DataFusion simplifies a short boolean `CASE` into `AND`s and `OR`s, which evaluate a branch for rows that do
//! not take it. It leaves the equivalent `CASE true WHEN …` alone.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Case, Expr, ExprSchemable, LogicalPlan, lit};
use datafusion::optimizer::AnalyzerRule;

use crate::rewrite::replace_expressions;

#[derive(Debug)]
pub(crate) struct GuardErrors;

impl AnalyzerRule for GuardErrors {
    fn name(&self) -> &str {
        "guard_errors"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        replace_expressions(plan, is_fallible_case, |case, input| Ok(keep_lazy(case, input)))
    }
}

/// Guards `expr` if it is such a `CASE`. The guard is harmless, so one of unknown type gets it too.
pub(crate) fn keep_lazy(mut expr: Expr, input: &DFSchema) -> Expr {
    if is_fallible_case(&expr)
        && (picks_a_constant(&expr) || matches!(expr.get_type(input), Ok(DataType::Boolean) | Err(_)))
        && let Expr::Case(case) = &mut expr
    {
        case.expr = Some(Box::new(lit(true)));
    }
    expr
}

/// Compared with a constant, such a `CASE` is turned into a boolean one.
fn picks_a_constant(expr: &Expr) -> bool {
    matches!(expr, Expr::Case(case) if case.when_then_expr.iter().all(|(_, then)| then.column_refs().is_empty()))
}

/// The first condition is evaluated for every row in any case.
fn is_fallible_case(expr: &Expr) -> bool {
    let Expr::Case(Case { expr: None, when_then_expr, else_expr }) = expr else { return false };
    let guarded = when_then_expr.iter().flat_map(|(when, then)| [when, then]).skip(1);
    guarded.chain(else_expr).any(|part| matches!(part.exists(|expr| Ok(may_fail(expr))), Ok(true)))
}

fn may_fail(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryExpr(binary) => binary.op.is_numerical_operators(),
        Expr::Cast(cast) => !matches!(*cast.expr, Expr::Literal(..)),
        Expr::ScalarFunction(_) | Expr::HigherOrderFunction(_) | Expr::SimilarTo(_) => true,
        _ => false,
    }
}
