//! Gives an operator new inputs, without working out its properties again where they cannot have changed.
//!
//! DataFusion spares that work only if the inputs' properties are the very same objects, and it is most of what a rule costs.

use datafusion::error::Result;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, Partitioning, PlanProperties, ReplaceChildrenOptions,
    replace_children_if_necessary,
};

use crate::operators::Plan;

pub(super) fn with_inputs(node: Plan, inputs: Vec<Plan>) -> Result<Plan> {
    let old = node.children();
    let pairs = || old.iter().zip(&inputs);
    if pairs().any(|(old, new)| !Plan::ptr_eq(old, new))
        && pairs().all(|(old, new)| are_alike(old.properties(), new.properties()))
    {
        return node.replace_children(inputs, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep));
    }
    replace_children_if_necessary(node, inputs)
}

/// As `transform_down`, which would work out every operator above a change anew.
pub(super) fn rewrite_down(node: Plan, rewrite: &dyn Fn(Plan) -> Result<Plan>) -> Result<Plan> {
    let node = rewrite(node)?;
    let inputs = node.children().into_iter().map(|input| rewrite_down(input.clone(), rewrite));
    let inputs = inputs.collect::<Result<_>>()?;
    with_inputs(node, inputs)
}

fn are_alike(a: &PlanProperties, b: &PlanProperties) -> bool {
    let manner =
        |it: &PlanProperties| (it.emission_type, it.boundedness, it.evaluation_type, it.scheduling_type);
    let is_cut_alike = match (&a.partitioning, &b.partitioning) {
        (Partitioning::UnknownPartitioning(a), Partitioning::UnknownPartitioning(b)) => a == b,
        (a, b) => a == b,
    };
    let [ours, theirs] = [a, b].map(|it| &it.eq_properties);
    is_cut_alike
        && manner(a) == manner(b)
        && ours.oeq_class() == theirs.oeq_class()
        && ours.constraints() == theirs.constraints()
        && ours.eq_group().iter().eq(theirs.eq_group().iter())
        && ours.schema() == theirs.schema()
}
