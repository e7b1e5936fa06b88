//! The plan for some of a join's rows: those of one side first, and then their partners.

use datafusion::common::{JoinConstraint, JoinType};
use datafusion::logical_expr::{self as plan, LogicalPlan, LogicalPlanBuilder as Plan, when};

use super::among::Among;
use super::state::{Moment, Run, Wanted};
use crate::common::Result;
use crate::execute::plans::{column, renumber, select};
use crate::execute::views::recipe::{Join, Node};

/// Where to begin.
enum Start {
    Nowhere,
    /// These rows of one side, which the join may keep alone.
    Rows(usize, Plan),
    /// The rows that have these keys. The condition is on the positions of the join's keys.
    Keys(Among),
}

impl Run<'_> {
    pub(super) async fn joined(
        &self,
        node: &Node,
        join: &Join,
        moment: Moment,
        wanted: Wanted,
    ) -> Result<Plan> {
        let on_side = |keys: &Among, side: usize| keys.moved(|at| join.keys[side].get(at).copied());
        let mut sides = [None, None];
        let mut first = None;
        match self.start(node, join, moment, wanted).await? {
            Start::Nowhere => {}
            Start::Rows(side, rows) => first = Some((side, rows)),
            Start::Keys(keys) => {
                for (side, input) in node.inputs.iter().enumerate() {
                    if let Some(among) = on_side(&keys, side) {
                        sides[side] = Some(self.exactly(input, moment, among).await?);
                    }
                }
            }
        }
        if let Some((side, rows)) = first {
            let rows = self.scratch.hold(rows).await?.rows(self.context)?;
            if !join.keys[side].is_empty() {
                let partners = self.values_of(rows.clone(), &join.keys[side], &join.keys[1 - side]).await?;
                sides[1 - side] =
                    Some(self.rows(&node.inputs[1 - side], moment, Wanted::Among(partners)).await?);
            }
            sides[side] = Some(rows);
        }
        let mut inputs = Vec::new();
        for (rows, input) in sides.into_iter().zip(&node.inputs) {
            inputs.push(if let Some(rows) = rows {
                rows
            } else {
                self.rows(input, moment, Wanted::All).await?
            });
        }
        let right = inputs.remove(1);
        pair(join, inputs.remove(0), right)
    }

    async fn start(&self, node: &Node, join: &Join, moment: Moment, wanted: Wanted) -> Result<Start> {
        let [left, right] = [0, 1].map(|side| &node.inputs[side]);
        let key_positions: Vec<_> = (0..join.keys[0].len()).collect();
        let among = match (wanted.origin(), wanted) {
            (Some(origin), _) if origin == node.id => {
                return Ok(self.touched_in(node, &key_positions).map_or(Start::Nowhere, Start::Keys));
            }
            (Some(origin), wanted) => {
                let side = usize::from(!left.has_track(origin));
                return Ok(Start::Rows(side, self.rows(&node.inputs[side], moment, wanted).await?));
            }
            (None, Wanted::Among(among)) => among,
            (None, _) => return Ok(Start::Nowhere),
        };
        let has_right = matches!(join.kind, JoinType::Inner | JoinType::Left | JoinType::Full);
        if let Some(keys) =
            among.moved(|at| at.checked_sub(left.width() + right.width())).filter(|_| has_right)
        {
            return Ok(Start::Keys(keys));
        }
        let on_left = among.moved(|at| Some(at).filter(|&at| at < left.width()));
        let on_right = among.moved(|at| at.checked_sub(left.width()).filter(|_| has_right));
        let mut conditions: Vec<_> =
            [on_left, on_right].into_iter().enumerate().filter_map(|(side, it)| Some((side, it?))).collect();
        conditions.sort_by_key(|(_, among)| std::cmp::Reverse(among.width()));
        for (side, among) in conditions {
            let is_never_padded = join.kind == JoinType::Inner || side == 0 && join.kind != JoinType::Full;
            if is_never_padded {
                return Ok(Start::Rows(side, self.exactly(&node.inputs[side], moment, among).await?));
            } else if !key_positions.is_empty() && among.rules_out_nulls(self.context)? {
                let rows = self.exactly(&node.inputs[side], moment, among).await?;
                return self.values_of(rows, &join.keys[side], &key_positions).await.map(Start::Keys);
            }
        }
        Ok(Start::Nowhere)
    }
}

fn pair(join: &Join, left: Plan, right: Plan) -> Result<Plan> {
    let offset = left.schema().fields().len();
    let on = join.on.iter().map(|&[ours, theirs]| (column(ours), column(offset + theirs))).collect();
    let [left, right] = [left.build()?, renumber(right, offset)?.build()?].map(Into::into);
    let joined = plan::Join::try_new(
        left,
        right,
        on,
        join.filter.clone(),
        join.kind,
        JoinConstraint::On,
        join.nulls,
        false,
    )?;
    let rows = renumber(LogicalPlan::Join(joined).into(), 0)?;
    if join.kind != JoinType::Full {
        return Ok(rows);
    }
    let mut values: Vec<_> = (0..rows.schema().fields().len()).map(column).collect();
    for (&ours, &theirs) in join.keys[0].iter().zip(&join.keys[1]) {
        values.push(when(column(ours).is_not_null(), column(ours)).otherwise(column(offset + theirs))?);
    }
    select(rows, values)
}
