//! Puts our operators in the place of DataFusion's, once the plan is final. A new operator goes into this list.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;

use super::first_grouping::FirstGrouping;
use super::join::join_replacing;
use super::shuffle::Shuffle;
use super::sort::Sort;
use super::substitute::Substitute;
use super::window::Window;

pub(crate) fn substitute_operators(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    plan.transform_up(|node| Ok(substitute(&node).map_or(Transformed::no(node), Transformed::yes))).data()
}

fn substitute(original: &Arc<dyn ExecutionPlan>) -> Option<Arc<dyn ExecutionPlan>> {
    let operator = join_replacing(&**original)
        .or_else(|| FirstGrouping::replacing(&**original))
        .or_else(|| Sort::replacing(&**original))
        .or_else(|| Shuffle::replacing(&**original))
        .or_else(|| Window::replacing(&**original))?;
    Some(Arc::new(Substitute {
        original: original.clone(),
        operator,
        metrics: ExecutionPlanMetricsSet::new(),
        choose: substitute,
    }))
}
