//! Joins tables in the order that is expected to touch the fewest rows.
//!
//! A tree of joins is taken apart into a `graph` of inputs and conditions. `search` finds the best tree, and `build` makes
//! its operators. The order as written stays unless another is clearly better.

mod build;
mod graph;
mod search;

use std::iter::Peekable;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_plan::joins::HashJoinExec;

use super::cardinality::Estimator;
use super::rebuild::with_inputs;
use crate::common::{Planning, check_interrupt};
use crate::operators::Plan;
use graph::Graph;
use search::Search;

/// Estimates are rough, and whoever wrote the query may know better.
const LEAST_GAIN: f64 = 1.1;

pub(super) fn order_joins(plan: Plan, estimator: &Estimator, planning: Planning) -> Result<Plan> {
    check_interrupt()?;
    let order = |input: &Plan| order_joins(input.clone(), estimator, planning);
    let Some(mut graph) = plan.is::<HashJoinExec>().then(|| Graph::of(&plan)).flatten() else {
        let inputs = plan.children().into_iter().map(order).collect::<Result<_>>()?;
        return with_inputs(plan, inputs);
    };
    let written: Vec<_> = graph.inputs.iter().map(|input| input.plan.clone()).collect();
    for input in &mut graph.inputs {
        input.plan = order(&input.plan)?;
    }
    if graph.has_choice() {
        let search = Search::new(&graph, estimator);
        let gain = if planning == Planning::Stress { 0.0 } else { LEAST_GAIN };
        if let Some(best) = search.best().filter(|best| best.cost * gain < search.as_written().cost) {
            return build::build(&graph, &best.tree, &plan.schema());
        }
    }
    let mut ordered = written.iter().zip(&graph.inputs).map(|(old, new)| (old, new.plan.clone())).peekable();
    with_leaves(plan, &mut ordered)
}

/// The same tree, whose inputs come in the order in which they stand in it.
fn with_leaves<'a>(
    plan: Plan,
    inputs: &mut Peekable<impl Iterator<Item = (&'a Plan, Plan)>>,
) -> Result<Plan> {
    if let Some((_, new)) = inputs.next_if(|(old, _)| Arc::ptr_eq(old, &plan)) {
        return Ok(new);
    }
    let children = plan.children().into_iter().map(|child| with_leaves(child.clone(), inputs));
    let children = children.collect::<Result<_>>()?;
    with_inputs(plan, children)
}
