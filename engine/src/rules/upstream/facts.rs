//! Hides DataFusion's beliefs about an operator's rows from the operator above it.
//!
//! It tracks which expressions are constant and which are sorted, and sorts and aggregates take shortcuts by that. But
//! it keeps a constant through an outer join or a `ROLLUP`, which put NULL in its place, and takes a join's output for
//! sorted by both sides. The equality of two columns survives all that, and saves shuffles, so it is kept.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlanProperties;

use crate::operators::{Plan, Relay};

pub(crate) fn forget_facts(plan: Plan) -> Result<Plan> {
    let facts = plan.equivalence_properties();
    let only_equal_columns = facts.oeq_class().is_empty()
        && facts.constants().is_empty()
        && facts.eq_group().iter().all(|class| class.iter().all(|value| value.is::<Column>()));
    if only_equal_columns { Ok(plan) } else { ForgetFacts.above(plan) }
}

#[derive(Debug)]
pub(crate) struct ForgetFacts;

impl fmt::Display for ForgetFacts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ForgetFacts")
    }
}

impl Relay for ForgetFacts {
    fn facts(&self, input: &Plan) -> Result<EquivalenceProperties> {
        let known = input.equivalence_properties();
        let mut facts = EquivalenceProperties::new(input.schema());
        for class in known.eq_group().iter() {
            let columns: Vec<_> = class
                .iter()
                .filter(|value| value.is::<Column>() && known.is_expr_constant(value).is_none())
                .collect();
            for pair in columns.windows(2) {
                facts.add_equal_conditions(pair[0].clone(), pair[1].clone())?;
            }
        }
        Ok(facts)
    }

    fn execute(
        self: Arc<Self>,
        input: &Plan,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        input.execute(partition, task)
    }
}
