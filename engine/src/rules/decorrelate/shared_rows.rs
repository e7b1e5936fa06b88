//! Computes the outer rows once, where computing them again for the domain could give other rows.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{DataFusionError, Result, not_impl_err};
use datafusion::datasource::cte_worktable::CteWorkTable;
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::build;
use super::references::outer_columns;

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
        SharedRows { plan: build::project(plan.clone(), numbered.collect())?, reader: OnceCell::new() };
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
    if build::any_operator(plan, |operator| Ok(reads_recursion(operator)))?
        && !build::any_operator(plan, |operator| Ok(matches!(operator, LogicalPlan::RecursiveQuery(_))))?
    {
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
    reader: OnceCell<Reader>,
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
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let plan_once = || async {
            let plan = session.create_physical_plan(&self.plan).await?;
            Ok::<_, DataFusionError>(Reader { schema: self.schema(), plan, rows: Arc::default() })
        };
        let reader = Arc::new(self.reader.get_or_try_init(plan_once).await?.clone());
        Ok(Arc::new(StreamingTableExec::try_new(self.schema(), vec![reader], projection, [], false, limit)?))
    }
}

/// The rows, with the memory that they are charged for.
type Held = (Vec<RecordBatch>, MemoryReservation);

#[derive(Debug, Clone)]
struct Reader {
    schema: SchemaRef,
    plan: Arc<dyn ExecutionPlan>,
    rows: Arc<OnceCell<Result<Held, Arc<DataFusionError>>>>,
}

impl Reader {
    async fn compute(&self, task: Arc<TaskContext>) -> Result<Held> {
        let memory = MemoryConsumer::new("rows that a query reads twice").register(task.memory_pool());
        let mut batches = Vec::new();
        let mut input = execute_stream(self.plan.clone(), task)?;
        while let Some(batch) = input.try_next().await? {
            memory.try_grow(batch.get_array_memory_size())?;
            batches.push(RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec())?);
        }
        Ok((batches, memory))
    }
}

impl PartitionStream for Reader {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        let reader = self.clone();
        let batches = async move {
            match reader.rows.get_or_init(|| async { reader.compute(task).await.map_err(Arc::new) }).await {
                Ok((batches, _)) => Ok(stream::iter(batches.clone().into_iter().map(Ok))),
                Err(error) => Err(DataFusionError::Shared(error.clone())),
            }
        };
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), stream::once(batches).try_flatten()))
    }
}
