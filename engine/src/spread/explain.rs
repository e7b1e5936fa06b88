//! Shows where each operator of a plan runs.

use std::fmt::Write;
use std::sync::Arc;

use datafusion::physical_plan::display::DisplayableExecutionPlan;

use super::remote::{FromCaller, Remote};
use crate::operators::Plan;

/// An operator runs where the nearest `OnCluster` or `InCaller` above it says.
pub(crate) fn describe(plan: &Plan, reason: Option<&str>, with_metrics: bool) -> String {
    let mut lines = Lines { text: String::new(), with_metrics };
    lines.start(plan, reason, 0);
    lines.text
}

struct Lines {
    text: String,
    with_metrics: bool,
}

impl Lines {
    fn start(&mut self, plan: &Plan, reason: Option<&str>, mut depth: usize) {
        if let Some(reason) = reason {
            let _ = writeln!(self.text, "{}InCaller: {reason}", "  ".repeat(depth));
            depth += 1;
        }
        self.add(plan, None, depth);
    }

    /// Within a job, it is given the inputs `from_caller`.
    fn add(&mut self, node: &Plan, from_caller: Option<&[FromCaller]>, depth: usize) {
        if let Some(input) = from_caller.into_iter().flatten().find(|input| Arc::ptr_eq(&input.shown, node)) {
            return self.start(&input.plan, input.reason.as_deref(), depth);
        }
        let shown = match self.with_metrics && from_caller.is_none() {
            true => DisplayableExecutionPlan::with_metrics(&**node),
            false => DisplayableExecutionPlan::new(&**node),
        };
        let _ = write!(self.text, "{}{}", "  ".repeat(depth), shown.one_line());
        let from_caller =
            node.downcast_ref::<Remote>().map(|remote| &remote.job.from_caller[..]).or(from_caller);
        node.children().into_iter().for_each(|input| self.add(input, from_caller, depth + 1));
    }
}
