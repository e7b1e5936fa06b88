//! `EXPLAIN [ANALYZE]`. For a statement that writes, it shows the query that computes the change.

use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::display::DisplayableExecutionPlan;

use super::context::Context;
use super::outcome::Outcome;
use super::query::Query;
use super::views;
use super::write::write;
use crate::bind::Plan;
use crate::common::{Error, Result};

/// With `analyze` the statement runs, and one that writes does write.
pub(super) async fn explain(context: &Context, plan: Plan, analyze: bool, verbose: bool) -> Result<Outcome> {
    let plan = match plan {
        Plan::Query(rows) => *rows.plan,
        Plan::Write(change, afterwards) if analyze => {
            let ran = write(context, *change, afterwards).await?.plan;
            let text = DisplayableExecutionPlan::with_metrics(&*ran).indent(verbose).to_string();
            let rows = [["Plan with Metrics".into(), text].map(Some)];
            return Query::of_text(context, ["plan_type", "plan"], &rows).map(Outcome::Query);
        }
        Plan::Write(change, _) => change.plan,
        Plan::Refresh { view, is_full } if !analyze => {
            return views::explain(context, view, is_full).map(Outcome::Query);
        }
        Plan::Nothing | Plan::NoNewFile { .. } => return Err(Error::sql("the statement would do nothing")),
        _ => return Err(Error::unsupported("EXPLAIN of this statement")),
    };
    let plan = LogicalPlanBuilder::from(plan).explain(verbose, analyze)?.build()?;
    Ok(Outcome::Query(Query::new(context, plan, Vec::new()).await?))
}
