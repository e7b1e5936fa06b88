//! Statements that return rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::sql::sqlparser::ast::Statement;

use super::{Context, Outcome, compile_write, refuse_clauses};
use crate::error::{Error, Result};
use crate::storage::Snapshot;

pub(crate) struct Query {
    pub plan: Arc<dyn ExecutionPlan>,
    pub task: Arc<TaskContext>,
    /// The plan's schema, under the names that the user declared.
    pub schema: SchemaRef,
}

impl Query {
    /// Columns past the end of `names` keep the plan's.
    pub(super) async fn new(context: &Context, plan: LogicalPlan, names: Vec<String>) -> Result<Self> {
        let plan = context.session.create_physical_plan(&plan).await?;
        let mut fields: Vec<_> = plan.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
        fields.iter_mut().zip(names).for_each(|(field, name)| field.set_name(name));
        Ok(Self { plan, task: context.session.task_ctx(), schema: Arc::new(Schema::new(fields)) })
    }
}

/// For a statement that writes, explains the query that computes the change.
pub(super) async fn explain(
    context: &Context,
    snapshot: &Snapshot,
    statement: Statement,
    analyze: bool,
    verbose: bool,
) -> Result<Outcome> {
    let plan = match statement {
        Statement::Query(query) => context.planner(snapshot).named_query(*query)?.0,
        other => {
            refuse_clauses("EXPLAIN ANALYZE", &[("a statement that writes", analyze)])?;
            compile_write(context, snapshot, other)?
                .ok_or_else(|| Error::sql("the statement would do nothing"))?
                .plan
        }
    };
    let plan = LogicalPlanBuilder::from(plan).explain(verbose, analyze)?.build()?;
    Ok(Outcome::Query(Query::new(context, plan, Vec::new()).await?))
}
