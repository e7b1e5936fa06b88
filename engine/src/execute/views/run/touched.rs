//! Finds the keys that the changes touch, from the scans up.

use datafusion::common::JoinType;
use datafusion::logical_expr::LogicalPlanBuilder as Plan;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::scratch::Held;
use super::state::{Moment, Run, Wanted};
use crate::common::Result;
use crate::execute::plans::pick;
use crate::execute::views::recipe::{Node, Op};

impl Run<'_> {
    pub(super) fn go_up<'b>(&'b mut self, node: &'b Node) -> BoxFuture<'b, Result<()>> {
        async move {
            for input in &node.inputs {
                self.go_up(input).await?;
            }
            if node.own_track().is_some()
                && self.changes.is_some_and(|it| node.tables.iter().any(|key| it.contains_key(key)))
            {
                self.touch(node).await?;
            }
            self.draw_keys(node).await
        }
        .boxed()
    }

    async fn touch(&mut self, node: &Node) -> Result<()> {
        let mut keys = Vec::new();
        match &node.op {
            Op::Changes => {
                let changes = || node.tables.iter().filter_map(|key| self.changes?.get(key));
                let sides = [
                    (Moment::Old, Moment::Deleted, changes().any(|it| !it.rows.deleted.is_empty())),
                    (Moment::New, Moment::Inserted, changes().any(|it| !it.rows.inserted.is_empty())),
                ];
                // They stay plans, so that only the columns which lead to keys are read.
                for (moment, only, _) in sides.into_iter().filter(|side| side.2) {
                    let rows = self.rows(&node.inputs[0], only, Wanted::All).await?;
                    self.changed.insert((node.id, moment), rows);
                }
                // Most such tracks end in a group, which needs the rows and not their keys.
                self.columns_of_changes.extend(node.own_track().map(|it| (node.id, it.columns.clone())));
            }
            Op::Group { keys: columns, .. }
            | Op::Window { keys: columns, .. }
            | Op::Number { keys: columns, .. } => {
                keys = self.changed_values(&node.inputs[0], columns).await?;
            }
            Op::Join(join) => {
                for side in if join.kind == JoinType::Full { 0..2 } else { 1..2 } {
                    keys.extend(self.changed_values(&node.inputs[side], &join.keys[side]).await?);
                }
            }
            _ => {}
        }
        self.note_touched(node.id, keys).await
    }

    /// The values of these columns in at least the rows that either moment lacks.
    async fn changed_values(&self, node: &Node, columns: &[usize]) -> Result<Vec<Plan>> {
        let mut values = Vec::new();
        for track in &node.tracks {
            let touched = self.touched.get(&track.origin);
            if let Some(keys) = touched.filter(|_| track.tells(columns)) {
                let positions = columns.iter().filter_map(|at| track.columns.iter().position(|it| it == at));
                values.push(pick(keys.rows(self.context)?, positions)?);
                continue;
            }
            for moment in [Moment::Old, Moment::New] {
                if touched.is_some() || self.changed.contains_key(&(track.origin, moment)) {
                    values.push(pick(
                        self.rows(node, moment, Wanted::Changed(track.origin)).await?,
                        columns.to_vec(),
                    )?);
                }
            }
        }
        Ok(values)
    }

    /// `None` if there are none.
    pub(super) async fn touched_keys(&mut self, origin: usize) -> Result<Option<Held>> {
        if let Some(columns) = self.columns_of_changes.remove(&origin) {
            let sides =
                [Moment::Old, Moment::New].into_iter().filter_map(|it| self.changed.get(&(origin, it)));
            let keys = sides.map(|rows| pick(rows.clone(), columns.clone())).collect::<Result<_>>()?;
            self.note_touched(origin, keys).await?;
        }
        Ok(self.touched.get(&origin).cloned())
    }

    async fn note_touched(&mut self, origin: usize, mut keys: Vec<Plan>) -> Result<()> {
        let Some(last) = keys.pop() else { return Ok(()) };
        let all = keys.into_iter().try_fold(last, |all, more| all.union(more.build()?))?;
        let keys = self.scratch.hold(all.distinct()?).await?;
        self.touched.extend((!keys.is_empty()).then_some((origin, keys)));
        Ok(())
    }
}
