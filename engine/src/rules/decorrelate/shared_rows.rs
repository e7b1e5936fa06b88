//! Computes the outer rows once, where computing them again for the domain could give other rows.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{Result, not_impl_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_plan::ExecutionPlan;
use tokio::sync::OnceCell;

use super::build;
use super::references::outer_columns;
use crate::operators::Replay;

/// Whether the rows can depend on chance, on how ties are broken, or on the order in which floats are added.
pub(crate) fn may_vary(plan: &LogicalPlan) -> Result<bool> {
    build::any_operator(plan, |operator| match operator {
        LogicalPlan::Limit(_) | LogicalPlan::Window(_) | LogicalPlan::Distinct(Distinct::On(_)) => Ok(true),
        _ => build::operator_contains(operator, |part| match part {
            Expr::AggregateFunction(call) => match call.func.name() {
                "count" | "min" | "max" => false,
                "sum" | "avg" => {
                    operator.schema().fields().iter().any(|field| field.data_type().is_floating())
                }
                _ => true,
            },
            // These two are volatile only to keep the optimiser from moving them.
            Expr::ScalarFunction(call) => {
                part.is_volatile_node() && !["error", "single_row"].contains(&call.name())
            }
            _ => false,
        }),
    })
}

/// A plan with the columns of `plan`, all copies of which read the same rows.
pub(super) fn share(plan: &LogicalPlan, names: &AliasGenerator) -> Result<LogicalPlan> {
    share_as(plan, &names.next("__outer"))
}

/// For `AS MATERIALIZED`. A plan that always gives the same rows is left to the optimiser, which may spare most of them.
pub(crate) fn computed_once(plan: LogicalPlan, name: &str) -> Result<LogicalPlan> {
    if !may_vary(&plan)? {
        return Ok(plan);
    } else if !outer_columns(&plan)?.is_empty() || check_can_reread(&plan).is_err() {
        return not_impl_err!(
            "MATERIALIZED for a query that depends on an enclosing one, and whose rows may vary"
        );
    }
    share_as(&plan, name)
}

/// The plan with a copy of the shared rows' query in each place that reads them.
pub(crate) fn unshared(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_down_with_subqueries(|node| {
        let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
        let provider = source_as_provider(&scan.source)?;
        let Some(shared) = provider.downcast_ref::<SharedRows>() else { return Ok(Transformed::no(node)) };
        LogicalPlanBuilder::from(shared.plan.clone())
            .alias(scan.table_name.clone())?
            .build()
            .map(Transformed::yes)
    })
    .data()
}

fn share_as(plan: &LogicalPlan, name: &str) -> Result<LogicalPlan> {
    let numbered = build::columns(plan.schema())
        .into_iter()
        .zip(0..)
        .map(|(column, at)| column.alias(format!("{name}.{at}")));
    let table =
        SharedRows { plan: build::project(plan.clone(), numbered.collect())?, replay: OnceCell::new() };
    let scan = LogicalPlanBuilder::scan(
        datafusion::common::TableReference::bare(name),
        provider_as_source(Arc::new(table)),
        None,
    )?
    .build()?;
    let columns = build::columns(scan.schema()).into_iter().zip(plan.schema().columns());
    build::project(scan, columns.map(|(column, name)| build::named(column, &name)).collect())
}

/// The rows of a recursion's last round can be read only once.
pub(super) fn check_can_reread(plan: &LogicalPlan) -> Result<()> {
    let is_of_outer_recursion = |operator: &LogicalPlan| match operator {
        LogicalPlan::TableScan(scan) if reads_recursion(operator) => {
            let is_own = |it: &LogicalPlan| {
                Ok(matches!(it, LogicalPlan::RecursiveQuery(query) if query.name == scan.table_name.table()))
            };
            build::any_operator(plan, is_own).map(|has_own| !has_own)
        }
        _ => Ok(false),
    };
    if build::any_operator(plan, is_of_outer_recursion)? {
        return not_impl_err!("this correlated subquery in the recursive part of a query");
    }
    Ok(())
}

pub(crate) fn reads_recursion(operator: &LogicalPlan) -> bool {
    matches!(operator, LogicalPlan::TableScan(scan)
        if source_as_provider(&scan.source).is_ok_and(|table| table.is::<CteWorkTable>()))
}

#[derive(Debug)]
struct SharedRows {
    plan: LogicalPlan,
    replay: OnceCell<Replay>,
}

#[async_trait]
impl TableProvider for SharedRows {
    /// Until it is a join, a subquery of a constant is taken never to be NULL.
    fn schema(&self) -> SchemaRef {
        let nullable = |field: &FieldRef| Field::clone(field).with_nullable(true);
        Arc::new(Schema::new(self.plan.schema().fields().iter().map(nullable).collect::<Vec<_>>()))
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let plan_once = || async {
            session.create_physical_plan(&self.plan).await.map(|plan| Replay::new(plan, self.schema()))
        };
        self.replay.get_or_try_init(plan_once).await?.scan(projection)
    }
}
