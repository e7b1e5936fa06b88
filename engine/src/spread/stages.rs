//! Which operators can leave the caller, and the stages into which they fall.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::DataFusionError;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::memory::LazyMemoryExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};

use super::fragment::Step;
use super::stock::Stock;
use crate::common::portable::{Blob, Recipe};
use crate::common::{Result, ScanShape, Source, scanned};
use crate::operators::{
    InOrder, KeyRanges, Plan, RelayExec, ShortBatches, TakeTurns, partitions, stock_form,
};
use crate::rules::{ForgetFacts, keeps_held_rows};

/// Decoders of Protocol Buffers and JSON take only about a hundred levels, and each stage or type needs several.
const MOST_DEPTH: usize = 12;

/// What an operator does with its inputs' partitions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It reads text, or computes on all its input.
    Works,
    /// It costs about as much as sending its rows would.
    Passes,
    Shuffles,
    /// It makes one partition of all.
    Gathers,
}

/// An operator of the caller's plan.
pub(super) struct Marked {
    pub plan: Plan,
    pub role: Role,
    /// How it travels, or why it cannot. A task makes its own hints for scans, so those operators have no step.
    pub step: Result<Option<Step>, String>,
    pub inputs: Vec<Marked>,
    /// At most so many stages of its job lie below each other, up to here.
    depth: usize,
}

impl Marked {
    /// `is_limited` says that a `LIMIT` wants only the first rows, whereas a stage runs to its end.
    pub fn new(plan: &Plan, stock: &Stock, is_limited: bool) -> Self {
        let node = stock_form(plan);
        let role = role_of(node);
        let is_limit = node.is::<GlobalLimitExec>() || node.is::<LocalLimitExec>();
        let reads_all = node.is::<SortExec>() || node.is::<AggregateExec>() || role == Role::Shuffles;
        let limits = |side: usize| {
            let is_read_whole =
                if node.is::<ScalarSubqueryExec>() { side > 0 } else { side == 0 && is_join(node) };
            is_limit && node.fetch().is_some() || is_limited && !reads_all && !is_read_whole
        };
        // Its rounds make the operators below it anew.
        let below = if node.is::<RecursiveQueryExec>() { Vec::new() } else { node.children() };
        let inputs: Vec<_> =
            below.iter().zip(0..).map(|(input, side)| Self::new(input, stock, limits(side))).collect();
        // Rows that are sent are sent to the end, and lose their order.
        let pins_down = |(input, side): (&Self, usize)| {
            input
                .step
                .as_ref()
                .err()
                .filter(|_| limits(side) || input.plan.output_ordering().is_some())
                .cloned()
        };
        let is_cut = matches!(role, Role::Shuffles | Role::Gathers);
        let below =
            |(input, side): (&Self, usize)| input.depth + usize::from(is_cut || side == 0 && is_join(node));
        let depth = inputs.iter().zip(0..).map(below).max().unwrap_or(0);
        let step = match inputs.iter().zip(0..).find_map(pins_down) {
            Some(reason) => Err(reason),
            None if is_limited && inputs.is_empty() => Err("a LIMIT wants only the first rows".into()),
            None if depth > MOST_DEPTH => Err("one job cannot have so many stages".into()),
            None if has_deep_type(node) => Err("a type is nested too deeply to be sent".into()),
            None => step_of(node, stock),
        };
        Self { plan: plan.clone(), role, depth: if step.is_ok() { depth } else { 0 }, step, inputs }
    }
}

fn has_deep_type(node: &Plan) -> bool {
    fn depth(kind: &DataType) -> usize {
        match kind {
            DataType::Struct(fields) => {
                1 + fields.iter().map(|field| depth(field.data_type())).max().unwrap_or(0)
            }
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::FixedSizeList(item, _)
            | DataType::Map(item, _) => 1 + depth(item.data_type()),
            _ => 0,
        }
    }
    let of_source = node.downcast_ref().and_then(scanned).map(|(source, _)| source.schema());
    let mut schemas = node.children().into_iter().chain([node]).map(|plan| plan.schema()).chain(of_source);
    schemas.any(|schema| schema.fields().iter().any(|field| depth(field.data_type()) > MOST_DEPTH))
}

fn is_join(node: &Plan) -> bool {
    node.is::<HashJoinExec>() || node.is::<NestedLoopJoinExec>() || node.is::<CrossJoinExec>()
}

/// The source of a scan that must parse its rows, and so cannot know how many they are.
pub(super) fn text_source(node: &Plan) -> Option<&Arc<dyn Source>> {
    let (source, _) = scanned(node.downcast_ref()?)?;
    (source.rows().is_exact() == Some(false)).then_some(source)
}

fn role_of(node: &Plan) -> Role {
    if node.is::<RepartitionExec>() {
        Role::Shuffles
    } else if node.is::<CoalescePartitionsExec>()
        || node.is::<SortPreservingMergeExec>()
        || RelayExec::of::<InOrder>(&**node).is_some()
    {
        Role::Gathers
    } else if is_join(node)
        || node.is::<FilterExec>()
        || node.is::<AggregateExec>()
        || node.is::<SortExec>()
        || node.is::<BoundedWindowAggExec>()
        || node.is::<WindowAggExec>()
        || text_source(node).is_some()
    {
        Role::Works
    } else {
        Role::Passes
    }
}

fn step_of(node: &Plan, stock: &Stock) -> Result<Option<Step>, String> {
    const ONLY_HERE: &str = "only the caller has these rows";
    if let Some(scan) = node.downcast_ref::<DataSourceExec>() {
        let recipe = scanned(scan).and_then(|(source, _)| source.recipe());
        let (recipe, shape) = recipe.zip(ScanShape::of(scan)).ok_or(ONLY_HERE)?;
        return Ok(Some(Step::Scan(recipe, shape)));
    } else if let Some(&TakeTurns { lanes }) = RelayExec::of(&**node) {
        return Ok(Some(Step::TakeTurns { lanes }));
    } else if let Some(&InOrder { lanes }) = RelayExec::of(&**node) {
        return Ok(Some(Step::InOrder { lanes }));
    } else if let Some(ForgetFacts) = RelayExec::of(&**node) {
        return Ok(Some(Step::ForgetFacts));
    } else if let Some(&ShortBatches { row_bytes, input_row_bytes }) = RelayExec::of(&**node) {
        return Ok(Some(Step::ShortBatches { row_bytes, input_row_bytes }));
    } else if RelayExec::of::<KeyRanges>(&**node).is_some() || node.is::<CooperativeExec>() {
        return Ok(None);
    } else if node.is::<CoalescePartitionsExec>() && node.fetch().is_none() {
        // In order, so that a task that is run again gives the same rows.
        return Ok(Some(Step::InOrder { lanes: 2 }));
    } else if node.children().is_empty() && !is_whole_range(node) {
        return Err(ONLY_HERE.into());
    } else if shares_findings(node) && partitions(node) > 1 {
        return Err("this join must see all rows of both sides".into());
    }
    let passes = node.is::<ProjectionExec>()
        || node.is::<LazyMemoryExec>()
        || node.is::<UnionExec>()
        || node.is::<UnnestExec>()
        || node.is::<GlobalLimitExec>()
        || node.is::<LocalLimitExec>();
    match (role_of(node), node.output_partitioning()) {
        (Role::Shuffles, Partitioning::Hash(..)) | (Role::Works | Role::Gathers, _) => {}
        _ if passes => {}
        _ => return Err(format!("{} runs in one process", node.name())),
    }
    let operator = stock.encode(node).map_err(|refusal| match refusal.find_root() {
        DataFusionError::NotImplemented(what) => format!("{what} runs only in the caller"),
        _ => format!("this {} cannot be sent", node.name()),
    })?;
    Ok(Some(Step::Stock { operator, inputs: node.children().len() }))
}

/// The encoding of `range` drops its projection, so its one column must be wanted.
fn is_whole_range(node: &Plan) -> bool {
    node.is::<LazyMemoryExec>() && node.schema().fields().len() == 1
}

/// Whether the partitions of a join note in one place what they have matched.
fn shares_findings(node: &Plan) -> bool {
    let by_hash = |join: &HashJoinExec| {
        join.null_aware || join.mode != PartitionMode::Partitioned && keeps_held_rows(join.join_type)
    };
    node.downcast_ref().is_some_and(by_hash)
        || node.downcast_ref::<NestedLoopJoinExec>().is_some_and(|join| keeps_held_rows(*join.join_type()))
}

/// A stage that still lacks what is known only once the statement runs.
#[derive(Debug, Clone)]
pub(super) struct Draft {
    pub steps: Vec<Step>,
    pub schema: SchemaRef,
    pub partitions: usize,
    pub buckets: Option<usize>,
    pub inputs: Vec<Draft>,
    /// Positions among the job's inputs from the caller.
    pub sent: Vec<usize>,
}

impl Draft {
    /// The operators that cannot go, but feed those that do, are added to `from_caller`.
    pub fn of(top: Marked, from_caller: &mut Vec<Marked>) -> Result<Self> {
        let count = partitions(&top.plan);
        let shuffled =
            top.inputs.first().filter(|_| top.role == Role::Shuffles).map(|input| partitions(&input.plan));
        let mut draft = Self {
            steps: Vec::new(),
            schema: top.plan.schema(),
            partitions: shuffled.unwrap_or(count),
            buckets: shuffled.map(|_| count),
            inputs: Vec::new(),
            sent: Vec::new(),
        };
        draft.add(top, from_caller)?;
        Ok(draft)
    }

    pub fn of_scan(recipe: Recipe, shape: ScanShape, schema: SchemaRef) -> Self {
        let partitions = shape.shares().len();
        let steps = vec![Step::Scan(recipe, shape)];
        Self { steps, schema, partitions, buckets: None, inputs: Vec::new(), sent: Vec::new() }
    }

    /// Those of its inputs too.
    pub fn all_steps(&mut self) -> Vec<&mut Step> {
        self.steps.iter_mut().chain(self.inputs.iter_mut().flat_map(Self::all_steps)).collect()
    }

    pub fn count(&self) -> usize {
        1 + self.inputs.iter().map(Self::count).sum::<usize>()
    }

    fn add(&mut self, node: Marked, from_caller: &mut Vec<Marked>) -> Result<()> {
        let shares_first_input = is_join(stock_form(&node.plan)) && partitions(&node.plan) > 1;
        for (side, input) in node.inputs.into_iter().enumerate() {
            let count = partitions(&input.plan);
            let is_held_by_all = shares_first_input && side == 0 && count == 1;
            let schema = |input: &Marked| Blob::of_rows(&input.plan.schema(), &[]);
            if input.step.is_err() {
                self.steps.push(Step::Sent { schema: schema(&input)? });
                self.sent.push(from_caller.len());
                from_caller.push(input);
            } else if input.role == Role::Shuffles
                || node.role == Role::Gathers && count > 1
                || is_held_by_all && !is_cheap(&input)
            {
                self.steps.push(Step::Stage { schema: schema(&input)?, partitions: count });
                self.inputs.push(Self::of(input, from_caller)?);
            } else {
                self.add(input, from_caller)?;
            }
        }
        self.steps.extend(node.step.ok().flatten());
        Ok(())
    }
}

/// Whether each task had better compute the rows than wait for a stage that does.
fn is_cheap(node: &Marked) -> bool {
    let is_light = node.role == Role::Passes || stock_form(&node.plan).is::<FilterExec>();
    node.step.is_err() || node.role == Role::Gathers || is_light && node.inputs.iter().all(is_cheap)
}
