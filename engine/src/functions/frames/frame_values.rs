//! A function's value for any frame, from some rows at hand and summaries of the others.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, make_array};
use datafusion::arrow::compute::{concat, filter, is_not_null};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::scalar::copy_array_data;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Accumulator, WindowFunctionDefinition};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;

use super::block_tree::BlockTree;
use super::call::Call;
use super::place::Place;
use crate::common::{bytes_of, without_unused_text};
use crate::functions::order_keys::{COMPARING, unify_floats};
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

/// The columns that it takes start with the arguments and the condition of `FILTER`.
#[derive(Debug)]
pub(crate) struct FrameValues {
    task: Task,
    pub arguments: usize,
    pub exclusion: Option<Exclusion>,
    result: DataType,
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
pub(crate) enum Part {
    Rows(Rows),
    /// A frame has all of its rows or none.
    Summary(Summary),
}

#[derive(Debug)]
pub(crate) struct Rows {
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
            result: self.result.clone(),
            skips_nulls: self.ignores_nulls && PICKS_A_ROW.contains(&name),
            compares: self.is_distinct || COMPARING.contains(&name),
        })
    }
}

impl FrameValues {
    pub fn is_aggregate(&self) -> bool {
        matches!(self.task, Task::Aggregate(_))
    }

    pub fn rows(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let (arguments, rest) = columns.split_at(self.arguments);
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
        Ok(Rows { counted, arguments, tree: None })
    }

    /// The parts come in their order, each with its positions in the partition.
    pub fn of_row(&self, parts: &mut [(Range<usize>, Part)], place: &Place) -> Result<ScalarValue> {
        let remaining = place.remaining(self.exclusion);
        let nth = match &self.task {
            Task::Aggregate(call) => return aggregate(call, parts, &remaining),
            Task::Nth(nth) => *nth,
        };
        let mut pieces = Vec::new();
        for range in &remaining {
            pieces.extend(parts.iter().filter_map(|(positions, part)| {
                match (part, within(range, positions)?) {
                    (Part::Rows(rows), own) => Some((&rows.arguments[0], rows.among_counted(own))),
                    (Part::Summary(summary), _) => summary.0.first().map(|all| (all, 0..all.len())),
                }
            }));
        }
        if nth < 0 {
            pieces.reverse();
        }
        let mut skipped = nth.unsigned_abs() as usize - 1;
        for (values, mut range) in pieces {
            let length = range.len();
            match if nth > 0 { range.nth(skipped) } else { range.nth_back(skipped) } {
                Some(position) => return ScalarValue::try_from_array(values, position),
                None => skipped -= length,
            }
        }
        ScalarValue::try_from(&self.result)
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

impl Rows {
    fn among_counted(&self, rows: Range<usize>) -> Range<usize> {
        let position = |row: usize| self.counted.partition_point(|&counted| counted < row);
        position(rows.start)..position(rows.end)
    }
}

/// The rows of a part that lie in the range, counted from the part's first.
fn within(range: &Range<usize>, part: &Range<usize>) -> Option<Range<usize>> {
    let (start, end) = (range.start.max(part.start), range.end.min(part.end));
    (start < end).then(|| start - part.start..end - part.start)
}

fn aggregate(
    call: &Call,
    parts: &mut [(Range<usize>, Part)],
    ranges: &[Range<usize>],
) -> Result<ScalarValue> {
    let mut total = call.start()?;
    for range in ranges {
        for (positions, part) in &mut *parts {
            match (part, within(range, positions)) {
                (_, None) => {}
                (Part::Summary(summary), _) => merge(&mut *total, summary)?,
                (Part::Rows(rows), Some(own)) => {
                    let own = rows.among_counted(own);
                    let tree =
                        rows.tree.get_or_insert_with(|| BlockTree::new(call.clone(), rows.arguments.clone()));
                    tree.add_range(&mut *total, own)?;
                }
            }
        }
    }
    total.evaluate()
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
