//! Replaces each call of `surrogate_key_int64` with a rank over all rows, keeping the node's output columns.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{Column, DFSchema, Dependency, Result, plan_err};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Expr, LogicalPlan, LogicalPlanBuilder, Projection, Window, WindowFrame,
    WindowFrameUnits, WindowFunctionDefinition,
};
use datafusion::optimizer::AnalyzerRule;

use super::SurrogateKey;
use super::rank::rank_by;

#[derive(Debug)]
pub(crate) struct RankSurrogateKeys;

impl AnalyzerRule for RankSurrogateKeys {
    fn name(&self) -> &str {
        "rank_surrogate_keys"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|plan| {
            let ranked = match &plan {
                LogicalPlan::Window(window) if window.window_expr.iter().any(is_key) => {
                    rank_partitions(window)?
                }
                LogicalPlan::Aggregate(aggregate) if aggregate.aggr_expr.iter().any(is_key) => {
                    rank_groups(aggregate)?
                }
                _ => return Ok(Transformed::no(plan)),
            };
            let output = plan.schema().columns().into_iter().map(Expr::Column).collect();
            Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(output, ranked)?)))
        })
        .data()
    }
}

fn is_key(call: &Expr) -> bool {
    let is_ours = |function: &AggregateUDF| function.inner().is::<SurrogateKey>();
    match call {
        Expr::Alias(alias) => is_key(&alias.expr),
        Expr::AggregateFunction(call) => is_ours(&call.func),
        Expr::WindowFunction(call) => {
            matches!(&call.fun, WindowFunctionDefinition::AggregateUDF(function) if is_ours(function))
        }
        _ => false,
    }
}

fn rank_partitions(window: &Window) -> Result<Arc<LogicalPlan>> {
    let (keys, others): (Vec<_>, Vec<_>) = window.window_expr.iter().cloned().partition(is_key);
    let mut plan = Arc::clone(&window.input);
    if !others.is_empty() {
        plan = Arc::new(LogicalPlan::Window(Window::try_new(others, plan)?));
    }
    for key in keys {
        let column = output_column(&key);
        if let Expr::WindowFunction(call) = key.unalias() {
            refuse_modifiers(call.params.distinct || call.params.filter.is_some())?;
            if call.params.window_frame.units == WindowFrameUnits::Rows
                && !is_default_frame(&call.params, window.input.schema())
            {
                return plan_err!(
                    "surrogate_key_int64 takes no ROWS frame: a key belongs to a whole partition"
                );
            }
            plan = add_rank(plan, call.params.partition_by, column)?;
        }
    }
    Ok(plan)
}

fn rank_groups(aggregate: &Aggregate) -> Result<Arc<LogicalPlan>> {
    let (keys, others): (Vec<_>, Vec<_>) = aggregate.aggr_expr.iter().cloned().partition(is_key);
    // With grouping sets this includes the set's id, which tells a total from a group of NULLs.
    let mut group_columns = aggregate.schema.columns();
    group_columns.truncate(aggregate.group_expr_len()?);

    let mut plan = Arc::new(if others.is_empty() && aggregate.group_expr.is_empty() {
        LogicalPlanBuilder::empty(true).build()?
    } else {
        let input = Arc::clone(&aggregate.input);
        LogicalPlan::Aggregate(Aggregate::try_new(input, aggregate.group_expr.clone(), others)?)
    });
    for key in keys {
        let column = output_column(&key);
        if let Expr::AggregateFunction(call) = key.unalias() {
            refuse_modifiers(call.params.distinct || call.params.filter.is_some())?;
            plan = add_rank(plan, group_columns.iter().cloned().map(Expr::Column).collect(), column)?;
        }
    }
    Ok(plan)
}

fn output_column(call: &Expr) -> Column {
    let (relation, name) = call.qualified_name();
    Column::new(relation, name)
}

/// The rank has no `PARTITION BY`, so the optimizer cannot push a filter below it and renumber the keys.
fn add_rank(input: Arc<LogicalPlan>, keys: Vec<Expr>, output: Column) -> Result<Arc<LogicalPlan>> {
    let rank = rank_by(keys).alias_qualified(output.relation, output.name);
    Ok(Arc::new(LogicalPlan::Window(Window::try_new(vec![rank], input)?)))
}

fn refuse_modifiers(present: bool) -> Result<()> {
    if present { plan_err!("surrogate_key_int64 takes neither DISTINCT nor FILTER") } else { Ok(()) }
}

/// DataFusion fills in a `ROWS` frame itself when `ORDER BY` is absent or starts with a unique column.
fn is_default_frame(call: &WindowFunctionParams, input: &DFSchema) -> bool {
    let is_unique = |expr: &Expr| {
        let index = expr.try_as_col().and_then(|column| input.maybe_index_of_column(column));
        let mut dependencies = input.functional_dependencies().iter();
        index.is_some_and(|index| {
            dependencies.any(|d| d.mode == Dependency::Single && d.source_indices == [index])
        })
    };
    call.window_frame == WindowFrame::new(call.order_by.first().map(|sort| is_unique(&sort.expr)))
}
