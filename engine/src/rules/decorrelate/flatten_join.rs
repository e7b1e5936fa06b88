//! Flattens the joins inside a subquery. Two rows pair up only if they belong to the same parameter values.

use std::sync::Arc;

use datafusion::common::{JoinType, Result, not_impl_err};
use datafusion::logical_expr::{Join, LogicalPlan};

use super::domain::{Domain, Keyed, matching};
use super::{build, references};

impl Domain<'_> {
    pub fn join(&self, join: &Join) -> Result<Keyed> {
        let whole = LogicalPlan::Join(join.clone());
        let scope = references::scope(&whole);
        let needed = references::of_plan(&whole)?;
        let conditions = build::join_conditions(join)?;
        let mut left = self.flatten(&join.left)?;
        if references::is_lateral(&join.right) {
            // The right side now depends on the left alone, and is flattened when the join's turn comes.
            let left = self.require(left, &needed)?;
            let mut replacements = left.key_references();
            replacements.retain(|parameter, _| !join.left.schema().has_column(parameter));
            let right = references::replace_in_plan(Arc::unwrap_or_clone(join.right.clone()), &replacements)?;
            let conditions = left.bind_all(conditions, &scope)?;
            return Ok(Keyed {
                plan: build::join(left.plan, join.join_type, right, conditions)?,
                keys: left.keys,
            });
        }
        let mut right = self.flatten(&join.right)?;
        // A side whose rows can appear without a partner needs a copy of each for every parameter value.
        let keys_from_right = match join.join_type {
            JoinType::Inner => {
                let plan =
                    build::join(left.plan, JoinType::Inner, right.plan, matching(&left.keys, &right.keys)?)?;
                right.keys.append(&mut left.keys);
                return self.filter(Keyed { plan, keys: right.keys }, conditions, &scope);
            }
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => {
                left = self.require(left, &needed)?;
                false
            }
            JoinType::Right | JoinType::RightSemi | JoinType::RightAnti => {
                right = self.require(right, &needed)?;
                true
            }
            JoinType::Full => {
                (left, right) = (self.require(left, &needed)?, self.require(right, &needed)?);
                false
            }
            other => return not_impl_err!("a {other} join in a correlated subquery"),
        };
        let kept = if keys_from_right { &right } else { &left };
        let mut conditions = kept.bind_all(conditions, &scope)?;
        conditions.extend(matching(&left.keys, &right.keys)?);
        let mut keys = kept.keys.clone();
        if join.join_type == JoinType::Full {
            for (key, other) in keys.values_mut().zip(right.keys.into_values()) {
                key.value = build::or_else(key.value.clone(), other.value);
                key.nullable |= other.nullable;
            }
        }
        Keyed { plan: build::join(left.plan, join.join_type, right.plan, conditions)?, keys }
            .project(build::columns(&join.schema), self.names)
    }
}
