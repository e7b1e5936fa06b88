//! A function's value for any frame, from the rows at hand and a summary of those before and after them.
//!
//! Of a frame with an `EXCLUDE`, at most three ranges remain: the rows before the excluded ones, the row itself, and those after.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, make_array};
use datafusion::arrow::compute::{concat, filter, is_not_null, partition};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::scalar::copy_array_data;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Accumulator, WindowFunctionDefinition};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;

use super::block_tree::BlockTree;
use super::call::Call;
use crate::common::{bytes_of, without_unused_text};
use crate::functions::order_keys::unify_floats;
use crate::syntax::Exclusion;

/// The window functions that give the value of one row of the frame.
pub(crate) const PICKS_A_ROW: [&str; 3] = ["first_value", "last_value", "nth_value"];

/// An aggregate, or one of [`PICKS_A_ROW`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FrameFunction {
    pub function: WindowFunctionDefinition,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub result: DataType,
}

/// The columns that it takes are the arguments, the condition of `FILTER`, and perhaps the keys of `ORDER BY`.
#[derive(Debug)]
pub(crate) struct FrameValues {
    task: Task,
    arguments: usize,
    exclusion: Option<Exclusion>,
    skips_nulls: bool,
    /// So `-0.0` must be `0.0` to it.
    compares: bool,
}

#[derive(Debug)]
enum Task {
    Aggregate(Call),
    /// Counted from 1, or from the end if it is negative.
    Nth(i64),
}

/// Consecutive rows of a partition.
#[derive(Debug)]
pub(crate) struct Rows {
    /// Where each run of peers ends.
    peer_ends: Vec<usize>,
    /// Those that pass `FILTER` or `IGNORE NULLS`.
    counted: Vec<usize>,
    /// Of the counted rows.
    arguments: Vec<ArrayRef>,
    tree: Option<BlockTree>,
}

/// Stands for rows: an aggregate's state, or the few values that could be picked. The default is that of no rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Summary(Vec<ArrayRef>);

impl Summary {
    pub fn bytes(&self) -> usize {
        bytes_of(&self.0)
    }
}

impl FrameFunction {
    /// The last of the `arguments` is the condition.
    pub fn values(
        &self,
        arguments: &[Arc<dyn PhysicalExpr>],
        fields: &[FieldRef],
        exclusion: Option<Exclusion>,
    ) -> Result<FrameValues> {
        let (own, name) = (arguments.len() - 1, self.function.name());
        let task = match (&self.function, name) {
            (WindowFunctionDefinition::AggregateUDF(function), _) => Task::Aggregate(Call::over(
                function.clone(),
                (&arguments[..own], &fields[..own]),
                &self.result,
                self.is_distinct,
                self.ignores_nulls,
            )),
            (_, "first_value") => Task::Nth(1),
            (_, "last_value") => Task::Nth(-1),
            _ => match arguments[1].downcast_ref::<Literal>().map(|n| n.value().cast_to(&DataType::Int64)) {
                Some(Ok(ScalarValue::Int64(Some(place)))) if place != 0 => Task::Nth(place),
                _ => return plan_err!("nth_value takes a whole number other than 0"),
            },
        };
        Ok(FrameValues {
            task,
            arguments: own,
            exclusion,
            skips_nulls: self.ignores_nulls && PICKS_A_ROW.contains(&name),
            compares: self.is_distinct || ["min", "max"].contains(&name),
        })
    }
}

impl FrameValues {
    pub fn excludes_peers(&self) -> bool {
        matches!(self.exclusion, Some(Exclusion::Group | Exclusion::Ties))
    }

    pub fn rows(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let (arguments, rest) = columns.split_at(self.arguments);
        let peer_ends = match &rest[1..] {
            [] => vec![rest[0].len()],
            keys => partition(keys)?.ranges().into_iter().map(|peers| peers.end).collect(),
        };
        let counts = match rest[0].as_boolean_opt() {
            _ if self.skips_nulls => is_not_null(&arguments[0])?,
            Some(condition) => condition.clone(),
            None => BooleanArray::new_null(rest[0].len()),
        };
        let counted = (0..counts.len()).filter(|&row| counts.is_valid(row) && counts.value(row)).collect();
        let kept = |values: &ArrayRef| {
            let values = filter(values, &counts)?;
            if self.compares { unify_floats(&values) } else { Ok(values) }
        };
        let arguments = arguments.iter().map(kept).collect::<Result<_>>()?;
        Ok(Rows { peer_ends, counted, arguments, tree: None })
    }

    /// The rows of the two summaries lie before and after the others, and count for this one.
    pub fn of_row(
        &self,
        rows: &mut Rows,
        row: usize,
        frame: &Range<usize>,
        [before, after]: [&Summary; 2],
    ) -> Result<ScalarValue> {
        let remaining = self.remaining(rows, row, frame);
        let place = match &self.task {
            Task::Aggregate(call) => {
                let tree =
                    rows.tree.get_or_insert_with(|| BlockTree::new(call.clone(), rows.arguments.clone()));
                let mut total = call.start()?;
                merge(&mut *total, before)?;
                remaining.into_iter().try_for_each(|range| tree.add_range(&mut *total, range))?;
                merge(&mut *total, after)?;
                return total.evaluate();
            }
            Task::Nth(place) => *place,
        };
        let values = &rows.arguments[0];
        let [before, after] = [before, after].map(|it| it.0.first().map(|all| (all, 0..all.len())));
        let mut pieces: Vec<_> =
            before.into_iter().chain(remaining.map(|range| (values, range))).chain(after).collect();
        if place < 0 {
            pieces.reverse();
        }
        let mut skipped = place.unsigned_abs() as usize - 1;
        for (values, mut range) in pieces {
            let length = range.len();
            match if place > 0 { range.nth(skipped) } else { range.nth_back(skipped) } {
                Some(position) => return ScalarValue::try_from_array(values, position),
                None => skipped -= length,
            }
        }
        ScalarValue::try_from(values.data_type())
    }

    /// What is left of the frame, as positions among the counted rows.
    fn remaining(&self, rows: &Rows, row: usize, frame: &Range<usize>) -> [Range<usize>; 3] {
        let run = rows.peer_ends.partition_point(|&end| end <= row);
        let peers = run.checked_sub(1).map_or(0, |before| rows.peer_ends[before])..rows.peer_ends[run];
        let own = row..row + 1;
        let parts = match self.exclusion {
            None => [0..usize::MAX, 0..0, 0..0],
            Some(Exclusion::CurrentRow) => [0..own.start, 0..0, own.end..usize::MAX],
            Some(Exclusion::Group) => [0..peers.start, 0..0, peers.end..usize::MAX],
            Some(Exclusion::Ties) => [0..peers.start, own, peers.end..usize::MAX],
        };
        let position = |row: usize| rows.counted.partition_point(|&counted| counted < row);
        parts.map(|part| position(part.start.max(frame.start))..position(part.end.min(frame.end)))
    }

    pub fn summary(&self, columns: &[ArrayRef]) -> Result<Summary> {
        let arguments = self.rows(columns)?.arguments;
        match &self.task {
            Task::Aggregate(call) => state_of(call, |total| total.update_batch(&arguments)),
            Task::Nth(place) => Ok(candidates(&arguments[0], *place)),
        }
    }

    /// That of the rows of both, in this order.
    pub fn joined(&self, both: [&Summary; 2]) -> Result<Summary> {
        match (&self.task, both.map(|it| &it.0[..])) {
            (_, [[], only] | [only, []]) => Ok(Summary(only.to_vec())),
            (Task::Aggregate(call), _) => {
                state_of(call, |total| both.iter().try_for_each(|it| merge(total, it)))
            }
            (Task::Nth(place), [first, second]) => Ok(candidates(&concat(&[&first[0], &second[0]])?, *place)),
        }
    }
}

fn merge(total: &mut dyn Accumulator, summary: &Summary) -> Result<()> {
    if summary.0.is_empty() { Ok(()) } else { total.merge_batch(&summary.0) }
}

fn state_of(call: &Call, feed: impl FnOnce(&mut dyn Accumulator) -> Result<()>) -> Result<Summary> {
    let mut total = call.start()?;
    feed(&mut *total)?;
    let state = total.state()?.into_iter().map(|value| value.compacted().to_array());
    state.collect::<Result<_>>().map(Summary)
}

/// No others can be at that `place` of a frame that has all the values.
fn candidates(values: &ArrayRef, place: i64) -> Summary {
    let count = values.len().min(place.unsigned_abs() as usize);
    let near = values.slice(if place > 0 { 0 } else { values.len() - count }, count);
    Summary(vec![without_unused_text(&make_array(copy_array_data(&near.to_data())))])
}
