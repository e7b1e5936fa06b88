//! Joins. A pair has the tracks of both its rows. Where a row depends on having no partner, a change to the other side
//! reaches it by the join's keys.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, JoinType};
use datafusion::logical_expr::utils::{find_valid_equijoin_key_pair, split_conjunction};
use datafusion::logical_expr::{self as plan, BinaryExpr, Expr, Operator};

use super::build::{Builder, ROUNDING, is_rounded};
use super::node::{Facts, Join, Node, Op, Track};
use crate::common::Result;

impl Builder<'_> {
    pub fn join(&mut self, join: &plan::Join, order_matters: bool) -> Result<Node> {
        use JoinType as J;
        let is_mirrored = matches!(join.join_type, J::Right | J::RightSemi | J::RightAnti | J::RightMark);
        let kind = if is_mirrored { join.join_type.swap() } else { join.join_type };
        let mut plans = [&join.left, &join.right];
        let mut pairs = equal_pairs(join)?;
        if is_mirrored {
            plans.reverse();
            pairs.iter_mut().for_each(|pair| pair.reverse());
        }
        let mut side = |side: usize| -> Result<(Node, Vec<usize>)> {
            let rows = self.build(plans[side], order_matters)?;
            let values = self.all_placed(pairs.iter().map(|pair| &pair[side]), plans[side].schema())?;
            let (rows, columns) = self.extend(rows, values)?;
            self.needs_same_rows(&rows);
            Ok((self.with_tracks(rows)?, columns))
        };
        let ((left, on_left), (right, on_right)) = (side(0)?, side(1)?);
        let offset = left.width();
        let place = |name: &Column| match plans[0].schema().maybe_index_of_column(name) {
            Some(at) => Ok(at),
            None => Ok(offset + plans[1].schema().index_of_column(name)?),
        };
        let filter = join.filter.as_ref().map(|filter| self.placed_by(filter, place)).transpose()?;

        let both = [&left.columns[..], &right.columns].concat();
        let pairs: Vec<_> = on_left.into_iter().zip(on_right).map(<[usize; 2]>::from).collect();
        let facts = |&[ours, theirs]: &[usize; 2]| [&both[ours], &both[offset + theirs]];
        let is_in_doubt = pairs.iter().flat_map(facts).any(|it| it.is_rounded)
            || filter.as_ref().is_some_and(|filter| is_rounded(filter, &both));
        let can_go_by = |pair: &&[usize; 2]| matches!(facts(pair), [a, b] if a.kind == b.kind && a.can_be_key() && b.can_be_key());
        let keys =
            [0, 1].map(|side| pairs.iter().filter(can_go_by).map(|pair| pair[side]).collect::<Vec<_>>());

        let columns = match kind {
            J::Inner | J::Left => both.clone(),
            J::Full => both
                .iter()
                .cloned()
                .chain(keys[0].iter().map(|&at| Facts::new(both[at].kind.clone())))
                .collect(),
            J::LeftMark => [&left.columns[..], &[Facts::new(DataType::Boolean)]].concat(),
            _ => left.columns.clone(),
        };
        let (mut tracks, by_keys, own) = match kind {
            J::Inner => {
                let theirs = right.tracks.iter().map(|track| track.moved(|at| offset + at));
                (left.tracks.iter().cloned().chain(theirs).collect(), Vec::new(), Vec::new())
            }
            J::Full => (Vec::new(), vec![&left, &right], (both.len()..columns.len()).collect()),
            _ => (left.tracks.clone(), vec![&right], keys[0].clone()),
        };
        if own.is_empty() {
            by_keys
                .iter()
                .for_each(|side| self.reaches_all(side, "an outer, semi or anti join without an equality"));
        }
        let needs_own = !own.is_empty() && by_keys.iter().any(|side| !side.tracks.is_empty());

        let [ours, theirs] =
            [(0, 0), (1, offset)].map(|(side, first)| first..first + plans[side].schema().fields().len());
        let shown: Vec<_> = match kind {
            J::Left if is_mirrored => theirs.chain(ours).collect(),
            J::Inner | J::Left | J::Full => ours.chain(theirs).collect(),
            J::LeftMark => ours.chain([offset]).collect(),
            _ => ours.collect(),
        };
        let on = pairs[..join.on.len()].to_vec();
        let node = self.node(
            Op::Join(Join { kind, on, nulls: join.null_equality, filter, keys }),
            vec![left, right],
            columns,
        );
        tracks.extend(needs_own.then_some(Track {
            origin: node.id,
            columns: own,
            marker: None,
            is_of_rows: false,
        }));
        let doubt = node.doubt.or(is_in_doubt.then_some(ROUNDING));
        self.pick(Node { tracks, doubt, is_row_wise: false, ..node }, shown)
    }
}

/// The join's keys, and then the equalities in its filter.
fn equal_pairs(join: &plan::Join) -> Result<Vec<[Expr; 2]>> {
    let mut pairs: Vec<_> = join.on.iter().cloned().map(Into::into).collect();
    for part in join.filter.iter().flat_map(split_conjunction) {
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) =
            part
        {
            let pair = find_valid_equijoin_key_pair(left, right, join.left.schema(), join.right.schema())?;
            pairs.extend(pair.map(<[Expr; 2]>::from));
        }
    }
    Ok(pairs)
}
