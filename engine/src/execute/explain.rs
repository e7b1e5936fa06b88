//! `EXPLAIN [ANALYZE]`. For a statement that writes, it shows the query that computes the change.

use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::display::DisplayableExecutionPlan;

use super::context::Context;
use super::outcome::Outcome;
use super::patch::Patching;
use super::query::Query;
use super::views;
use super::write::{destination, write};
use crate::bind::Plan;
use crate::common::{Error, Result};
use crate::spread::{Spreader, describe};

const WITH_METRICS: &str = "Plan with Metrics";

/// With `analyze` the statement runs, and one that writes does write.
pub(super) async fn explain(context: &Context, plan: Plan, analyze: bool, verbose: bool) -> Result<Outcome> {
    let is_spread = Spreader::of(&context.session).is_some();
    let (plan, destination) = match plan {
        Plan::Query(rows) => (*rows.plan, None),
        Plan::Write(change, afterwards) if analyze => {
            let ran = write(context, *change, afterwards).await?.query;
            let text = match is_spread {
                true => describe(&ran.plan, ran.reason.as_deref(), true),
                false => DisplayableExecutionPlan::with_metrics(&*ran.plan).indent(verbose).to_string(),
            };
            return as_rows(context, &[(WITH_METRICS, text)]);
        }
        Plan::Write(mut change, _) => {
            Patching::of(context, &mut change)?;
            (change.plan, destination(&change.target.table, &change.action, change.rejects.is_some()))
        }
        Plan::Refresh { view, is_full } if !analyze => {
            return views::explain(context, view, is_full).map(Outcome::Query);
        }
        Plan::Nothing | Plan::NoNewFile { .. } => return Err(Error::sql("the statement would do nothing")),
        _ => return Err(Error::unsupported("EXPLAIN of this statement")),
    };
    if is_spread {
        let logical = context.session.optimize(&plan)?.display_indent().to_string();
        let query = Query::for_writing(context, plan, destination).await?;
        if analyze {
            query.count().await?;
        }
        let physical = describe(&query.plan, query.reason.as_deref(), analyze);
        return match analyze {
            true => as_rows(context, &[(WITH_METRICS, physical)]),
            false => as_rows(context, &[("logical_plan", logical), ("physical_plan", physical)]),
        };
    }
    let plan = LogicalPlanBuilder::from(plan).explain(verbose, analyze)?.build()?;
    Ok(Outcome::Query(Query::new(context, plan, Vec::new()).await?))
}

fn as_rows(context: &Context, plans: &[(&str, String)]) -> Result<Outcome> {
    let rows: Vec<_> = plans.iter().map(|(kind, text)| [kind.to_string(), text.clone()].map(Some)).collect();
    Query::of_text(context, ["plan_type", "plan"], &rows).map(Outcome::Query)
}
