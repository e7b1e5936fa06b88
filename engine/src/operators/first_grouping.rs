//! The first stage of a grouping, with a table that stays in the processor's cache where a larger one would gain little.
//!
//! That is so if the rows of a group lie together, as they do in a table that was loaded in the order of its keys, and if
//! hardly any rows share a group. DataFusion notices only the latter.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays as evaluate;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::groups::Groups;
use super::operator::{Batches, Operator};
use crate::common::{Tuning, slices};

/// The groups of so many batches fit the cache.
const CACHED_BATCHES: usize = 3;
/// A larger table pays if one row in so many belongs to a group that is older than the last batch.
const RETURNING: usize = 16;

#[derive(Debug)]
pub(super) struct FirstGrouping {
    input: Plan,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    calls: Vec<Arc<AggregateFunctionExpr>>,
    filters: Vec<Option<Arc<dyn PhysicalExpr>>>,
    schema: SchemaRef,
}

/// One partition's groups so far.
struct Table {
    values: Groups,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    rows: usize,
    /// The groups that there were before the last batch.
    older: usize,
}

struct Run {
    grouping: Arc<FirstGrouping>,
    table: Table,
    groups: Vec<usize>,
    /// Each row is passed on as a group of its own.
    gives_up: bool,
    batch_rows: usize,
    memory: MemoryReservation,
}

impl FirstGrouping {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let aggregate = node.downcast_ref::<AggregateExec>()?;
        let (by, calls) = (aggregate.group_expr(), aggregate.aggr_expr());
        let is_plain = *aggregate.mode() == AggregateMode::Partial
            && *aggregate.input_order_mode() == InputOrderMode::Linear
            && aggregate.limit_options().is_none()
            && !by.is_empty()
            && !by.has_grouping_set()
            && calls.iter().all(|call| call.groups_accumulator_supported() && call.order_bys().is_empty());
        let (input, filters) = (aggregate.input().clone(), aggregate.filter_expr().to_vec());
        is_plain.then(|| {
            Arc::new(Self {
                input,
                keys: by.input_exprs(),
                calls: calls.to_vec(),
                filters,
                schema: node.schema(),
            }) as _
        })
    }

    fn empty_table(&self) -> Result<Table> {
        let keys = self.schema.project(&(0..self.keys.len()).collect::<Vec<_>>())?;
        let accumulators =
            self.calls.iter().map(|call| call.create_groups_accumulator()).collect::<Result<_>>()?;
        Ok(Table {
            values: Groups::new(new_group_values(Arc::new(keys), &GroupOrdering::None)?),
            accumulators,
            rows: 0,
            older: 0,
        })
    }

    /// Each call's arguments and filter.
    fn arguments(&self, batch: &RecordBatch) -> Result<Vec<(Vec<ArrayRef>, Option<BooleanArray>)>> {
        let of_call = |(call, filter): (&Arc<AggregateFunctionExpr>, _)| {
            let passing =
                evaluate(filter, batch)?.pop().map(|it| as_boolean_array(&it).cloned()).transpose()?;
            Ok((evaluate(&call.expressions(), batch)?, passing))
        };
        self.calls.iter().zip(&self.filters).map(of_call).collect()
    }
}

impl Run {
    fn take(&mut self, batch: &RecordBatch) -> Result<Vec<RecordBatch>> {
        let Self { grouping, table, groups, .. } = self;
        let mut columns = evaluate(&grouping.keys, batch)?;
        let arguments = grouping.arguments(batch)?;
        if self.gives_up {
            for (accumulator, (values, filter)) in table.accumulators.iter().zip(&arguments) {
                columns.extend(accumulator.convert_to_state(values, filter.as_ref())?);
            }
            return Ok(vec![RecordBatch::try_new(grouping.schema.clone(), columns)?]);
        }
        let older = std::mem::replace(&mut table.older, table.values.len());
        table.values.intern(&columns, groups)?;
        table.rows += batch.num_rows();
        let count = table.values.len();
        for (accumulator, (values, filter)) in table.accumulators.iter_mut().zip(&arguments) {
            accumulator.update_batch(values, groups, filter.as_ref(), count)?;
        }
        let few_return = || RETURNING * groups.iter().filter(|&&group| group < older).count() < groups.len();
        let bytes = table.values.bytes() + table.accumulators.iter().map(|it| it.size()).sum::<usize>();
        if self.memory.try_resize(bytes).is_ok()
            && !(count >= CACHED_BATCHES * self.batch_rows && few_return())
        {
            return Ok(Vec::new());
        }
        self.gives_up = 10 * count > 9 * table.rows && count >= CACHED_BATCHES * self.batch_rows;
        self.flush()
    }

    fn flush(&mut self) -> Result<Vec<RecordBatch>> {
        if self.table.values.len() == 0 {
            return Ok(Vec::new());
        }
        let mut table = std::mem::replace(&mut self.table, self.grouping.empty_table()?);
        let mut columns = table.values.into_keys()?;
        for accumulator in &mut table.accumulators {
            columns.extend(accumulator.state(EmitTo::All)?);
        }
        self.memory.free();
        let all = RecordBatch::try_new(self.grouping.schema.clone(), columns)?;
        Ok(slices(all, self.batch_rows).collect())
    }
}

impl Operator for FirstGrouping {
    fn name(&self) -> &'static str {
        "FirstGrouping"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let memory = MemoryConsumer::new("a grouping").with_can_spill(true).register(task.memory_pool());
        let batch_rows = Tuning::of(task.session_config()).batch_rows();
        let input = self.input.execute(partition, task)?.map_ok(Some).chain(stream::iter([Ok(None)]));
        let mut run = Run {
            table: self.empty_table()?,
            grouping: self,
            groups: Vec::new(),
            gives_up: false,
            batch_rows,
            memory,
        };
        let given = input.map(move |batch| {
            let _timing = busy.timer();
            let given = match batch? {
                Some(batch) if batch.num_rows() == 0 => Vec::new(),
                Some(batch) => run.take(&batch)?,
                None => run.flush()?,
            };
            Result::<_>::Ok(stream::iter(given).map(Ok))
        });
        Ok(given.try_flatten().boxed())
    }
}
