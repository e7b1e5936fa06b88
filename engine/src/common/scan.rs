//! How stored tables and input files enter a DataFusion plan.
//!
//! A [`Source`] is a list of parts that can each be read by range. A scan cuts the list into equal,
//! consecutive shares, one for each partition, so reading the partitions in turn gives the source's order.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::Result as PlanResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::coop::cooperative;
use datafusion::physical_plan::execution_plan::SchedulingType;
use datafusion::physical_plan::filter_pushdown::{FilterPushdownPropagation, PushedDown};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};
use serde::{Deserialize, Serialize};

use super::error::Result;
use super::portable::Recipe;
use super::samples::Samples;
use super::small_batches::merge_small;
use super::tuning::{Planning, Tuning, slices};

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Rows that can be read piece by piece, on any thread.
pub(crate) trait Source: fmt::Debug + Send + Sync + 'static {
    /// What `EXPLAIN` calls it.
    fn name(&self) -> String;

    fn schema(&self) -> SchemaRef;

    fn rows(&self) -> Precision<usize>;

    /// The size of each part, in the source's own unit: rows or bytes.
    fn part_sizes(&self) -> Vec<u64>;

    /// The least amount, in that unit, that is worth a thread of its own.
    fn least_share(&self) -> u64;

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches>;

    /// What these columns of a row take on average, if that is known without reading much.
    fn row_bytes(&self, _columns: &[usize]) -> usize {
        0
    }

    /// Whether each read is a request over the network.
    fn is_distant(&self) -> bool {
        false
    }

    /// `None` if only this process has the rows.
    fn recipe(&self) -> Option<Recipe> {
        None
    }

    /// Where its samples are kept, if its unit is rows and a few are cheap to read.
    fn samples(&self) -> Option<Arc<Samples>> {
        None
    }
}

/// The rows that start within a range of one part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub part: usize,
    pub range: Range<u64>,
}

/// What a query wants of a source.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// Positions in the source's schema.
    pub columns: Vec<usize>,
    pub schema: SchemaRef,
    /// Conditions that the plan applies later. A source may use them to skip rows.
    pub filters: Vec<Arc<dyn PhysicalExpr>>,
    /// A query's scan has a number, higher than any before. What others read is not worth keeping in memory.
    pub scan: Option<u64>,
}

impl Request {
    pub fn new(source: &dyn Source, columns: Option<&Vec<usize>>) -> Result<Self> {
        let schema = source.schema();
        let columns = columns.cloned().unwrap_or_else(|| (0..schema.fields().len()).collect());
        Ok(Self { schema: Arc::new(schema.project(&columns)?), columns, filters: Vec::new(), scan: None })
    }

    /// For the columns at these positions of its own, without conditions.
    pub fn narrowed(&self, positions: &[usize]) -> Result<Self> {
        let columns = positions.iter().map(|&at| self.columns[at]).collect();
        Ok(Self { schema: Arc::new(self.schema.project(positions)?), columns, filters: Vec::new(), ..*self })
    }

    /// The row count is explicit since `count(*)` asks for no column.
    pub fn batch(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)?)
    }
}

/// Rows that are already computed, and what `EXPLAIN` calls them.
#[derive(Debug)]
pub(crate) struct OneBatch(pub &'static str, pub RecordBatch);

impl Source for OneBatch {
    fn name(&self) -> String {
        self.0.into()
    }

    fn schema(&self) -> SchemaRef {
        self.1.schema()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Exact(self.1.num_rows())
    }

    fn part_sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn read(self: Arc<Self>, _piece: Piece, request: Arc<Request>) -> Result<Batches> {
        Ok(Box::new([Ok(self.1.project(&request.columns)?)].into_iter()))
    }
}

/// Reads pieces in turn, opening each only when it is reached.
pub(super) fn read_pieces(source: Arc<dyn Source>, pieces: Vec<Piece>, request: Arc<Request>) -> Batches {
    Box::new(pieces.into_iter().flat_map(move |piece| {
        source.clone().read(piece, request.clone()).unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
    }))
}

fn cut_up(batches: Batches, size: usize) -> Batches {
    Box::new(batches.flat_map(move |batch| match batch {
        Ok(batch) => slices(batch, size).map(Ok).collect(),
        failed => vec![failed],
    }))
}

/// Reads a whole source on the calling thread.
pub(crate) fn read_all(source: Arc<dyn Source>) -> Result<Batches> {
    let columns = (0..source.schema().fields().len()).collect();
    read_columns(source, columns)
}

/// The same, but it may use the columns that are kept in memory.
pub(crate) fn read_all_again(source: Arc<dyn Source>) -> Result<Batches> {
    let request = Arc::new(Request { scan: Some(0), ..Request::new(&*source, None)? });
    let pieces = share_out(&source.part_sizes(), 1).concat();
    Ok(read_pieces(source, pieces, request))
}

pub(crate) fn read_columns(source: Arc<dyn Source>, columns: Vec<usize>) -> Result<Batches> {
    let request = Arc::new(Request::new(&*source, Some(&columns))?);
    let pieces = share_out(&source.part_sizes(), 1).concat();
    Ok(read_pieces(source, pieces, request))
}

/// Cuts the parts into consecutive shares of equal size. An empty part is kept: it may be at fault.
fn share_out(part_sizes: &[u64], shares: usize) -> Vec<Vec<Piece>> {
    let share_size = part_sizes.iter().sum::<u64>().div_ceil(shares as u64).max(1);
    let mut result = vec![Vec::new(); shares];
    let mut before = 0;
    for (part, &size) in part_sizes.iter().enumerate() {
        let mut start = 0;
        loop {
            let share = (before + start) / share_size;
            let end = size.min((share + 1) * share_size - before);
            result[(share as usize).min(shares - 1)].push(Piece { part, range: start..end });
            start = end;
            if start == size {
                break;
            }
        }
        before += size;
    }
    result
}

/// A source as DataFusion's planner sees it.
#[derive(Debug)]
pub(crate) struct SourceTable(pub Arc<dyn Source>);

#[async_trait]
impl TableProvider for SourceTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> PlanResult<Arc<dyn ExecutionPlan>> {
        let sizes = self.0.part_sizes();
        let tuning = Tuning::of(session.config());
        // One partition, so that LIMIT gives the first rows and not those of the fastest thread.
        let most = if limit.is_some() { 1 } else { tuning.scan_partitions() };
        let least_share = self.0.least_share().div_ceil(tuning.magnification() as u64);
        let worthwhile = (sizes.iter().sum::<u64>() / least_share) as usize;
        static SCANS: AtomicU64 = AtomicU64::new(0);
        let scan = limit.is_none().then(|| SCANS.fetch_add(1, Ordering::Relaxed));
        let request = Request { scan, ..Request::new(&*self.0, projection)? };
        let row_bytes = if may_be_wide(&request.schema) { self.0.row_bytes(&request.columns) } else { 0 };
        Ok(DataSourceExec::from_data_source(Scan {
            source: self.0.clone(),
            shares: Arc::new(share_out(&sizes, worthwhile.clamp(1, most))),
            request: Arc::new(request),
            row_bytes,
        }))
    }
}

#[derive(Debug, Clone)]
struct Scan {
    source: Arc<dyn Source>,
    shares: Arc<Vec<Vec<Piece>>>,
    request: Arc<Request>,
    row_bytes: usize,
}

pub(crate) fn may_be_wide(schema: &SchemaRef) -> bool {
    let is_fixed =
        |kind: &DataType| kind.is_primitive() || matches!(kind, DataType::Boolean | DataType::Null);
    !schema.fields().iter().all(|field| is_fixed(field.data_type()))
}

/// What a row of a scan takes, or 0 if that is not known.
pub(crate) fn scanned_row_bytes(node: &DataSourceExec) -> usize {
    node.data_source().downcast_ref::<Scan>().map_or(0, |scan| scan.row_bytes)
}

/// The source of a scan, and the columns that it gives.
pub(crate) fn scanned(node: &DataSourceExec) -> Option<(&Arc<dyn Source>, &[usize])> {
    node.data_source().downcast_ref::<Scan>().map(|scan| (&scan.source, &scan.request.columns[..]))
}

/// A scan without its source and its conditions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ScanShape {
    columns: Vec<usize>,
    shares: Arc<Vec<Vec<Piece>>>,
    row_bytes: usize,
}

impl ScanShape {
    pub fn of(node: &DataSourceExec) -> Option<Self> {
        let scan = node.data_source().downcast_ref::<Scan>()?;
        Some(Self {
            columns: scan.request.columns.clone(),
            shares: scan.shares.clone(),
            row_bytes: scan.row_bytes,
        })
    }

    pub fn shares(&self) -> &[Vec<Piece>] {
        &self.shares
    }

    /// The same shares, of a source with one column.
    pub fn of_one_column(&self) -> Self {
        Self { columns: vec![0], shares: self.shares.clone(), row_bytes: 0 }
    }

    pub fn over(&self, source: Arc<dyn Source>) -> Result<Arc<dyn ExecutionPlan>> {
        let request = Arc::new(Request::new(&*source, Some(&self.columns))?);
        let scan = Scan { source, shares: self.shares.clone(), request, row_bytes: self.row_bytes };
        Ok(DataSourceExec::from_data_source(scan))
    }
}

impl DataSource for Scan {
    fn open(&self, partition: usize, task: Arc<TaskContext>) -> PlanResult<SendableRecordBatchStream> {
        let mut batches =
            read_pieces(self.source.clone(), self.shares[partition].clone(), self.request.clone());
        let tuning = Tuning::of(task.session_config());
        if tuning.planning == Planning::Stress {
            batches = cut_up(batches, tuning.batch_rows());
        }
        if tuning.planning != Planning::Plain {
            batches = Box::new(merge_small(batches, tuning.batch_rows()));
        }
        let stream = futures::stream::iter(batches.map(|batch| Ok(batch?)));
        Ok(Box::pin(cooperative(RecordBatchStreamAdapter::new(self.request.schema.clone(), stream))))
    }

    /// Or DataFusion would wrap the scan, and rebuild all that is above it.
    fn scheduling_type(&self) -> SchedulingType {
        SchedulingType::Cooperative
    }

    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<_> =
            self.request.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(
            f,
            "{}, partitions={}, columns=[{}]",
            self.source.name(),
            self.shares.len(),
            columns.join(", ")
        )
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(self.shares.len())
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.request.schema.clone())
    }

    fn partition_statistics(&self, partition: Option<usize>) -> PlanResult<Arc<Statistics>> {
        let rows = match partition {
            Some(_) if self.shares.len() > 1 => {
                self.source.rows().to_inexact().map(|rows| rows / self.shares.len())
            }
            _ => self.source.rows(),
        };
        Ok(Arc::new(Statistics::new_unknown(&self.request.schema).with_num_rows(rows)))
    }

    fn with_fetch(&self, _limit: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _projection: &ProjectionExprs,
    ) -> PlanResult<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        _config: &ConfigOptions,
    ) -> PlanResult<FilterPushdownPropagation<Arc<dyn DataSource>>> {
        let result =
            FilterPushdownPropagation::with_parent_pushdown_result(vec![PushedDown::No; filters.len()]);
        if filters.is_empty() {
            return Ok(result);
        }
        let mut request = Request::clone(&self.request);
        request.filters.extend(filters);
        Ok(result.with_updated_node(Arc::new(Self { request: Arc::new(request), ..self.clone() })))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> PlanResult<TreeNodeRecursion>,
    ) -> PlanResult<TreeNodeRecursion> {
        for filter in &self.request.filters {
            if visit(filter)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_consecutive_and_keep_empty_parts() {
        let piece = |part, range| Piece { part, range };
        assert_eq!(
            share_out(&[3, 0, 7, 0], 2),
            [vec![piece(0, 0..3), piece(1, 0..0), piece(2, 0..2)], vec![piece(2, 2..7), piece(3, 0..0)]]
        );
    }
}
