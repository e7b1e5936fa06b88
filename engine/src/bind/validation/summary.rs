//! Counts by rule, from one pass.

use datafusion::common::{Column, ScalarValue, UnnestOptions};
use datafusion::execution::FunctionRegistry;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::functions_nested::expr_fn::make_array;
use datafusion::logical_expr::{Expr, ExprFunctionExt, LogicalPlan, LogicalPlanBuilder, lit, when};

use super::checked::{Checked, rule_column};
use crate::bind::binder::Binder;
use crate::bind::trees::column;
use crate::common::Result;
use crate::rules::coerce;

/// Stands in the place of a rule's name, and has a row only if its count is not 0.
const UNREADABLE: &str = "(unreadable)";

pub(super) fn summarize(binder: &Binder, checked: Checked, fails: bool) -> Result<LogicalPlan> {
    let is_unreadable = checked.unreadable().map_or(lit(false), Expr::is_not_null);
    let breaks =
        (0..checked.rules.len()).map(|at| column(&rule_column(at)).is_true().and(!is_unreadable.clone()));
    let mut counts =
        vec![count(lit(1)).alias("rows_read"), count(checked.errors()?).alias("rows_with_errors")];
    for (position, condition) in breaks.chain([is_unreadable.clone()]).enumerate() {
        counts.push(count(lit(1)).filter(condition).build()?.alias(rule_column(position)));
    }
    let labels = checked.rules.iter().map(|rule| (&*rule.name, rule.message.as_deref()));
    let labels: Vec<_> = labels.chain([(UNREADABLE, Some("The record does not fit the columns"))]).collect();
    let counted = |position: usize| column(&rule_column(position));

    let mut totals =
        LogicalPlanBuilder::from(checked.rows.plan.clone()).aggregate(Vec::<Expr>::new(), counts)?;
    if fails {
        let mut message =
            vec![column("rows_with_errors"), lit(" of "), column("rows_read"), lit(" rows have errors")];
        for (position, (name, _)) in labels.iter().enumerate() {
            for part in [lit(format!("; {name}: ")), counted(position)] {
                message.push(when(counted(position).gt(lit(0_i64)), part).end()?);
            }
        }
        let failure = binder.session.udf("error")?.call(message);
        totals =
            totals.filter(when(column("rows_with_errors").gt(lit(0_i64)), failure).otherwise(lit(true))?)?;
    }
    let text = |text: Option<&str>| lit(ScalarValue::Utf8View(text.map(Into::into)));
    let lists = ["rule", "message", "broken_rows"].map(Column::new_unqualified);
    let by_rule = totals.project([
        make_array(labels.iter().map(|(name, _)| text(Some(name))).collect()).alias("rule"),
        make_array(labels.iter().map(|(_, message)| text(*message)).collect()).alias("message"),
        make_array((0..labels.len()).map(counted).collect()).alias("broken_rows"),
        column("rows_read"),
        column("rows_with_errors"),
        binder.session.udf("now")?.call(Vec::new()).alias("checked_at"),
    ])?;
    let is_shown = column("rule").not_eq(text(Some(UNREADABLE))).or(column("broken_rows").gt(lit(0_i64)));
    Ok(coerce(
        by_rule.unnest_columns_with_options(lists.into(), UnnestOptions::new())?.filter(is_shown)?.build()?,
    )?)
}
