//! The window frame of every row of a partition, found in linear time.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::{SortOptions, partition};
use datafusion::common::utils::normalize_float_zero;
use datafusion::common::{DFSchema, Result, ScalarValue, internal_err, plan_err};
use datafusion::logical_expr::window_state::WindowFrameContext;
use datafusion::logical_expr::{ExprSchemable, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits};

use super::edge::Edge;
use super::range_offset;
use crate::types::decoded;

/// A frame whose offsets DataFusion has coerced, with the order of its window's sort keys.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub definition: Arc<WindowFrame>,
    pub key_order: Vec<SortOptions>,
}

impl Frame {
    pub fn new(definition: &WindowFrame, order_by: &[SortExpr], input: &DFSchema) -> Result<Self> {
        if let (WindowFrameUnits::Range, Some(key)) = (definition.units, order_by.first()) {
            let key_type = key.expr.get_type(input)?;
            let key_type = decoded(&key_type);
            for (offset, _) in
                [&definition.start_bound, &definition.end_bound].into_iter().filter_map(offset_of)
            {
                if !key_type.is_numeric() && !key_type.is_temporal() {
                    return plan_err!(
                        "a RANGE offset needs ORDER BY a number, date or timestamp, not {key_type}"
                    );
                }
                if *offset < ScalarValue::new_zero(&offset.data_type())? {
                    return plan_err!("a RANGE offset cannot be negative");
                }
            }
        }
        let key_order = order_by.iter().map(|key| SortOptions::new(!key.asc, key.nulls_first)).collect();
        Ok(Self { definition: Arc::new(definition.clone()), key_order })
    }

    pub fn needs_keys(&self) -> bool {
        self.definition.units != WindowFrameUnits::Rows
    }

    /// The frame of each row of a sorted partition. An empty frame may start after its end.
    pub fn rows_of_each(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<Range<usize>>> {
        let keys: Vec<_> = keys.iter().map(normalize_float_zero).collect();
        let starts = self.edges(Edge::Start, &self.definition.start_bound, &keys, rows)?;
        let ends = self.edges(Edge::End, &self.definition.end_bound, &keys, rows)?;
        match starts.zip(ends) {
            Some((starts, ends)) => Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end).collect()),
            None => self.rows_by_datafusion(&keys, rows),
        }
    }

    /// One edge of each row's frame, or `None` for a `RANGE` offset on a type that has no fast path.
    fn edges(
        &self,
        edge: Edge,
        bound: &WindowFrameBound,
        keys: &[ArrayRef],
        rows: usize,
    ) -> Result<Option<Vec<usize>>> {
        if bound.is_unbounded() {
            return Ok(Some(vec![edge.of(&(0..rows)); rows]));
        }
        if let (WindowFrameUnits::Range, Some((offset, direction))) =
            (self.definition.units, offset_of(bound))
        {
            let ([key], [order]) = (keys, self.key_order.as_slice()) else {
                return plan_err!("a RANGE offset needs exactly one ORDER BY column");
            };
            return Ok(range_offset::edges(edge, key, *order, offset, direction));
        }
        // What is left counts rows or peer groups. A unit's end is the start of the next.
        let steps = steps(bound)?.saturating_add(isize::from(edge == Edge::End));
        if !self.needs_keys() {
            return Ok(Some((0..rows).map(|row| row.saturating_add_signed(steps).min(rows)).collect()));
        }
        if let ([key], [order], WindowFrameBound::CurrentRow) = (keys, self.key_order.as_slice(), bound)
            && key.data_type().is_integer()
        {
            return Ok(range_offset::edges(edge, key, *order, &ScalarValue::new_zero(key.data_type())?, 1));
        }
        let groups = partition(keys)?.ranges();
        let mut edges = Vec::with_capacity(rows);
        for (index, peers) in groups.iter().enumerate() {
            let edge = groups.get(index.saturating_add_signed(steps)).map_or(rows, |group| group.start);
            edges.extend(repeat_n(edge, peers.len()));
        }
        Ok(Some(edges))
    }

    /// Linear too, but with `ScalarValue`s for every row.
    fn rows_by_datafusion(&self, keys: &[ArrayRef], rows: usize) -> Result<Vec<Range<usize>>> {
        let mut context = WindowFrameContext::new(Arc::clone(&self.definition), self.key_order.clone());
        let mut frames: Vec<Range<usize>> = Vec::with_capacity(rows);
        for row in 0..rows {
            frames.push(context.calculate_range(keys, frames.last().unwrap_or(&(0..0)), rows, row)?);
        }
        Ok(frames)
    }
}

/// A bound's offset, if it has one, with -1 for `PRECEDING` or 1 for `FOLLOWING`.
fn offset_of(bound: &WindowFrameBound) -> Option<(&ScalarValue, i8)> {
    match bound {
        WindowFrameBound::Preceding(offset) if !offset.is_null() => Some((offset, -1)),
        WindowFrameBound::Following(offset) if !offset.is_null() => Some((offset, 1)),
        _ => None,
    }
}

/// How many rows or groups a bound lies after the current one.
fn steps(bound: &WindowFrameBound) -> Result<isize> {
    match offset_of(bound) {
        None => Ok(0),
        Some((&ScalarValue::UInt64(Some(count)), direction)) => {
            Ok(isize::try_from(count).unwrap_or(isize::MAX) * isize::from(direction))
        }
        Some((other, _)) => internal_err!("the frame offset {other:?} was not coerced to a count"),
    }
}
