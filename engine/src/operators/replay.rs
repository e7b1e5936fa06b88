//! Runs a plan once, for any number of scans of its rows. Those wait on disk when memory is short.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result, Statistics};
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, Partitioning, execute_stream};
use futures::{TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::Plan;
use super::batches::with_columns;
use super::estimate::estimate_rows;
use crate::common::{Tuning, bytes_of, without_unused_text};
use crate::io::{Place, SpillFile};

#[derive(Debug, Clone)]
pub(crate) struct Replay {
    plan: Plan,
    /// The plan's that a scan gives, and their fields.
    columns: Vec<usize>,
    schema: SchemaRef,
    rows: Arc<OnceCell<Result<Arc<Rows>, Arc<DataFusionError>>>>,
}

#[derive(Debug)]
struct Rows {
    batches: Vec<Kept>,
    memory: MemoryReservation,
    file: SpillFile,
}

#[derive(Debug)]
enum Kept {
    InMemory(RecordBatch),
    Spilled(Place),
}

impl Replay {
    pub fn new(plan: Plan, schema: SchemaRef) -> Self {
        Self { plan, columns: (0..schema.fields().len()).collect(), schema, rows: Arc::default() }
    }

    pub fn scan(&self, columns: Option<&Vec<usize>>) -> Result<Plan> {
        let columns = columns.unwrap_or(&self.columns).clone();
        let schema = Arc::new(self.schema.project(&columns)?);
        Ok(DataSourceExec::from_data_source(Self { columns, schema, ..self.clone() }))
    }

    async fn compute(&self, task: Arc<TaskContext>) -> Result<Arc<Rows>> {
        // What is in memory stays there, so most of that must be left to the operators that read it.
        let room = Tuning::of(task.session_config()).planned_memory() / 8;
        let memory = MemoryConsumer::new("rows that a query reads twice").register(task.memory_pool());
        let mut rows = Rows { batches: Vec::new(), memory, file: SpillFile::default() };
        let mut input = execute_stream(self.plan.clone(), task)?;
        while let Some(batch) = input.try_next().await? {
            let bytes = bytes_of(batch.columns());
            rows.batches.push(if rows.memory.size() + bytes <= room && rows.memory.try_grow(bytes).is_ok() {
                let columns = batch.columns().iter().map(without_unused_text).collect();
                Kept::InMemory(with_columns(batch.schema(), columns, batch.num_rows())?)
            } else {
                Kept::Spilled(rows.file.add(&batch)?)
            });
        }
        Ok(Arc::new(rows))
    }

    fn batch(&self, rows: &Rows, number: usize) -> Result<RecordBatch> {
        let batch = match &rows.batches[number] {
            Kept::InMemory(batch) => batch.clone(),
            Kept::Spilled(place) => rows.file.read(*place)?,
        };
        let columns = self.columns.iter().map(|&at| batch.column(at).clone()).collect();
        with_columns(self.schema.clone(), columns, batch.num_rows())
    }
}

impl DataSource for Replay {
    fn open(&self, _partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let replay = self.clone();
        let batches = async move {
            let rows = replay.rows.get_or_init(|| async { replay.compute(task).await.map_err(Arc::new) });
            let rows = rows.await.clone().map_err(DataFusionError::Shared)?;
            Result::<_>::Ok(stream::iter(
                (0..rows.batches.len()).map(move |number| replay.batch(&rows, number)),
            ))
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), stream::once(batches).try_flatten())))
    }

    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<_> = self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "rows that are computed once, columns=[{}]", columns.join(", "))
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(1)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn partition_statistics(&self, _partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = Precision::Inexact(estimate_rows(&self.plan) as usize);
        Ok(Arc::new(Statistics::new_unknown(&self.schema).with_num_rows(rows)))
    }

    fn with_fetch(&self, _limit: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(&self, _: &ProjectionExprs) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
