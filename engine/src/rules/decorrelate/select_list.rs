//! The one value that a subquery selects.

use std::sync::Arc;

use datafusion::common::{Column, Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::{build, references};

/// Takes the projections off the top of `rows` and into `selected`, which is then computed only where it is used.
pub(super) fn lift_select_list(mut rows: LogicalPlan, mut selected: Expr) -> Result<(LogicalPlan, Expr)> {
    loop {
        let (values, input) = match &rows {
            LogicalPlan::Projection(select) if !select.expr.iter().any(references::has_subquery) => {
                (select.expr.clone(), select.input.clone())
            }
            LogicalPlan::SubqueryAlias(alias) => (build::columns(alias.input.schema()), alias.input.clone()),
            _ => return Ok((rows, selected)),
        };
        // Inlining would evaluate a volatile value once for each mention.
        if values.iter().any(Expr::is_volatile) && !matches!(selected, Expr::Column(_)) {
            return Ok((rows, selected));
        }
        selected = build::inline(selected, rows.schema(), &values)?;
        rows = Arc::unwrap_or_clone(input);
    }
}

pub(super) fn only_column(subquery: &LogicalPlan) -> Result<Expr> {
    match &build::columns(subquery.schema())[..] {
        [column] => Ok(column.clone()),
        columns => plan_err!("the subquery must return one column, not {}", columns.len()),
    }
}

/// Whether `used`, which may be unqualified, means `column`.
pub(super) fn refers_to(used: &Column, column: &Column) -> bool {
    used.name == column.name && (used.relation.is_none() || used.relation == column.relation)
}

pub(super) fn is_total(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty())
}
