//! The window form of `max_by` and `min_by`: two passes over a partition, whatever the frame's size.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, ArrowNativeTypeOp, AsArray, UInt64Array, downcast_primitive_array,
    make_array, make_comparator,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{SortColumn, SortOptions, take};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::utils::normalize_float_zero;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{PartitionEvaluator, Signature, Volatility, WindowUDFImpl};
use datafusion::logical_expr::{WindowFrame, WindowUDF};

use super::extreme::{Extreme, Y_ORDER};
use super::frame::Frame;

const NO_ROW: usize = usize::MAX;

/// Takes `x`, `y`, and the window's sort keys if the frame needs them.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct SlidingExtreme {
    evaluator: Evaluator,
    signature: Signature,
}

impl SlidingExtreme {
    pub fn new(extreme: Extreme, frame: Frame) -> Self {
        let evaluator = Evaluator { extreme, frame: Arc::new(frame) };
        Self { evaluator, signature: Signature::variadic_any(Volatility::Immutable) }
    }
}

/// All there is to the function that `max_by` or `min_by` over a window becomes.
#[derive(Debug)]
pub struct Sliding {
    /// Whether it is `max_by`.
    pub is_max: bool,
    /// The window's frame, as it was written.
    pub frame: WindowFrame,
    /// The direction of each key of the window's order.
    pub key_order: Vec<SortOptions>,
}

impl Sliding {
    /// For each frame, the position of the earliest of its best rows, unless all are NULL.
    pub fn winners(&self, frames: &[Range<usize>], y: &ArrayRef) -> Result<UInt64Array> {
        winners_by(if self.is_max { Extreme::Max } else { Extreme::Min }, frames, y)
    }

    /// `None` for any other function.
    pub fn of(function: &WindowUDF) -> Option<Self> {
        let Evaluator { extreme, frame } = &function.inner().downcast_ref::<SlidingExtreme>()?.evaluator;
        let is_max = *extreme == Extreme::Max;
        Some(Self {
            is_max,
            frame: WindowFrame::clone(&frame.definition),
            key_order: frame.key_order.clone(),
        })
    }
}

/// The frame of each of so many sorted rows, in linear time. An empty frame may start after its end.
pub fn window_frames(frame: &WindowFrame, keys: &[SortColumn], rows: usize) -> Result<Vec<Range<usize>>> {
    let (key_order, keys): (_, Vec<_>) =
        keys.iter().map(|key| (key.options.unwrap_or_default(), key.values.clone())).unzip();
    Frame { definition: Arc::new(frame.clone()), key_order }.rows_of_each(&keys, rows)
}

impl From<Sliding> for WindowUDF {
    fn from(Sliding { is_max, frame, key_order }: Sliding) -> Self {
        let extreme = if is_max { Extreme::Max } else { Extreme::Min };
        SlidingExtreme::new(extreme, Frame { definition: Arc::new(frame), key_order }).into()
    }
}

impl WindowUDFImpl for SlidingExtreme {
    fn name(&self) -> &str {
        match self.evaluator.extreme {
            Extreme::Max => "sliding_max_by",
            Extreme::Min => "sliding_min_by",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        match args.input_fields() {
            [x, ..] => Ok(Arc::new(Field::new(args.name(), x.data_type().clone(), true))),
            [] => internal_err!("{} has no arguments", self.name()),
        }
    }

    fn partition_evaluator(&self, _args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(self.evaluator.clone()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Evaluator {
    extreme: Extreme,
    frame: Arc<Frame>,
}

impl PartitionEvaluator for Evaluator {
    fn evaluate_all(&mut self, values: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let [x, y, keys @ ..] = values else {
            return internal_err!("{} has too few arguments", self.extreme.function_name());
        };
        let frames = self.frame.rows_of_each(keys, rows)?;
        release_unused_buffers(take(x, &winners_by(self.extreme, &frames, y)?, None)?)
    }
}

fn winners_by(extreme: Extreme, frames: &[Range<usize>], y: &ArrayRef) -> Result<UInt64Array> {
    let y = normalize_float_zero(y);
    let (y, nulls) = (y.as_ref(), y.logical_nulls());
    Ok(downcast_primitive_array!(
        y => winners_among_primitives(extreme, frames, nulls.as_ref(), y.values()),
        _ => {
            let compare = make_comparator(y, y, Y_ORDER)?;
            winners(frames, nulls.as_ref(), |later, earlier| extreme.prefers(compare(later, earlier)))
        }
    ))
}

/// Views that were taken from a partition refer to every buffer of the whole input. DataFusion concatenates
/// the partitions' results, which would repeat that list once for each.
fn release_unused_buffers(array: ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        DataType::Struct(members) if members.iter().all(|member| member.data_type().is_primitive()) => array,
        DataType::Struct(_) | DataType::List(_) | DataType::LargeList(_) => {
            let data = array.to_data();
            let release =
                |child: &ArrayData| Ok(release_unused_buffers(make_array(child.clone()))?.to_data());
            let children = data.child_data().iter().map(release).collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array,
    })
}

/// Generic over the native type only, so that the many Arrow types that share one also share the code.
fn winners_among_primitives<T: ArrowNativeTypeOp>(
    extreme: Extreme,
    frames: &[Range<usize>],
    nulls: Option<&NullBuffer>,
    y: &[T],
) -> UInt64Array {
    // Outside the loop, which then has one plain comparison.
    match extreme {
        Extreme::Max => winners(frames, nulls, |later, earlier| y[later].is_gt(y[earlier])),
        Extreme::Min => winners(frames, nulls, |later, earlier| y[later].is_lt(y[earlier])),
    }
}

/// For each frame, the earliest of its best rows, or NULL if it has only NULLs.
fn winners(
    frames: &[Range<usize>],
    nulls: Option<&NullBuffer>,
    beats: impl Fn(usize, usize) -> bool,
) -> UInt64Array {
    let is_valid = |row: usize| nulls.is_none_or(|nulls| nulls.is_valid(row));
    let better = |earlier: usize, later: usize| {
        let later_wins = later != NO_ROW && (earlier == NO_ROW || beats(later, earlier));
        if later_wins { later } else { earlier }
    };
    let entry = |row: usize| if is_valid(row) { row } else { NO_ROW };
    // A frame is cut at a pivot. For each row before it, the best from there up to the pivot is known, and
    // the rows after it need only their best so far. A running best seldom changes, so branches are predicted.
    let mut front = 0..0;
    let mut best_to_pivot = Vec::new();
    let mut end = 0;
    let mut best_since_pivot = NO_ROW;
    let winner = |frame: &Range<usize>| {
        if frame.is_empty() {
            return NO_ROW as u64;
        }
        // Frames move back only at the end of a month: a month before 30 March 23:00 is later than a month
        // before 31 March 01:00.
        if !front.contains(&frame.start) || frame.end < end {
            (front, end, best_since_pivot) = (frame.clone(), frame.end, NO_ROW);
            best_to_pivot.clear();
            best_to_pivot.extend(frame.clone().rev().scan(NO_ROW, |best, row| {
                *best = better(entry(row), *best);
                Some(*best)
            }));
        }
        best_since_pivot = (end..frame.end).map(entry).fold(best_since_pivot, better);
        end = frame.end;
        better(best_to_pivot[front.end - 1 - frame.start], best_since_pivot) as u64
    };
    let winners: Vec<_> = frames.iter().map(winner).collect();
    let found = |row: &u64| *row != NO_ROW as u64;
    if winners.iter().all(found) {
        winners.into()
    } else {
        winners.into_iter().map(|row| Some(row).filter(found)).collect()
    }
}
