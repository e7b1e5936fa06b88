//! `EXPLAIN [ANALYZE]`. For a statement that writes, it shows the query that computes the change.

use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::sql::sqlparser::ast::Statement;

use super::compile::compile_write;
use super::context::Context;
use super::outcome::Outcome;
use super::query::Query;
use crate::catalog::Snapshot;
use crate::common::{Error, Result};

/// With `analyze` the statement runs, and one that writes does write.
pub(super) async fn explain(
    context: &Context,
    snapshot: &Snapshot,
    statement: Statement,
    analyze: bool,
    verbose: bool,
) -> Result<Outcome> {
    let plan = if let Statement::Query(query) = statement {
        context.planner(snapshot).query(*query, None)?
    } else {
        let write = compile_write(context, snapshot, statement)?
            .ok_or_else(|| Error::sql("the statement would do nothing"))?;
        if analyze {
            let ran = write.run(context, None).await?.plan;
            let text = DisplayableExecutionPlan::with_metrics(&*ran).indent(verbose).to_string();
            return Query::of_text(
                context,
                ["plan_type", "plan"],
                &[["Plan with Metrics".into(), text].map(Some)],
            )
            .map(Outcome::Query);
        }
        write.plan
    };
    let plan = LogicalPlanBuilder::from(plan).explain(verbose, analyze)?.build()?;
    Ok(Outcome::Query(Query::new(context, plan, Vec::new()).await?))
}
