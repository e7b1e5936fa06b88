//! Where the frames of a stored partition start and end, found without holding the rows between.
//!
//! Each bound is a distance from a rising key: the row's number, its group's, or the key of `ORDER BY`. So the edge within one
//! batch shows from that batch and the current one alone.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::arrow::compute::{SortColumn, SortOptions, concat};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::WindowFrameBound::{self, CurrentRow, Following, Preceding};
use datafusion::logical_expr::{WindowFrame, WindowFrameUnits};
use datafusion::physical_expr::window::WindowExpr;
use tpcdi_udfs::planned::window_frames;

use super::indexed::Indexed;

/// Both edges. It is quick if it is asked for one batch after another.
pub(super) struct Edges([Edge; 2]);

struct Edge {
    key: Key,
    /// In units of `RANGE`, and with the other bound out of the way.
    frame: WindowFrame,
    is_end: bool,
    /// The batch in which it was found last.
    near: usize,
}

#[derive(Clone, Copy)]
enum Key {
    Row,
    Group,
    Value(SortOptions),
}

impl Edges {
    pub fn of_frames(call: &dyn WindowExpr) -> Self {
        let frame = call.get_window_frame();
        let edge = |bound: &WindowFrameBound, is_end| match (frame.units, call.order_by().first()) {
            _ if bound.is_unbounded() => Edge::new(Key::Row, bound.clone(), is_end),
            (WindowFrameUnits::Rows, _) => Edge::new(Key::Row, counted(bound), is_end),
            (WindowFrameUnits::Range, Some(key)) if *bound != CurrentRow => {
                Edge::new(Key::Value(key.options), bound.clone(), is_end)
            }
            _ => Edge::new(Key::Group, counted(bound), is_end),
        };
        Self([edge(&frame.start_bound, false), edge(&frame.end_bound, true)])
    }

    pub fn of_peers() -> Self {
        Self([false, true].map(|is_end| Edge::new(Key::Group, CurrentRow, is_end)))
    }

    /// For each row of a batch, as positions in the partition. An empty frame may start after its end.
    pub async fn find(&mut self, rows: &mut Indexed, current: usize) -> Result<Vec<Range<usize>>> {
        let starts = self.0[0].find(rows, current).await?;
        let ends = self.0[1].find(rows, current).await?;
        Ok(starts.into_iter().zip(ends).map(|(start, end)| start..end).collect())
    }
}

/// With an offset of the type of the rows' and the groups' numbers.
fn counted(bound: &WindowFrameBound) -> WindowFrameBound {
    let signed = |offset: &ScalarValue| match *offset {
        ScalarValue::UInt64(Some(count)) => i64::try_from(count).unwrap_or(i64::MAX).into(),
        _ => offset.clone(),
    };
    match bound {
        Preceding(offset) => Preceding(signed(offset)),
        CurrentRow => CurrentRow,
        Following(offset) => Following(signed(offset)),
    }
}

impl Edge {
    fn new(key: Key, bound: WindowFrameBound, is_end: bool) -> Self {
        let (start, end) = match is_end {
            true => (Preceding(ScalarValue::Null), bound),
            false => (bound, Following(ScalarValue::Null)),
        };
        Self { key, frame: WindowFrame::new_bounds(WindowFrameUnits::Range, start, end), is_end, near: 0 }
    }

    async fn find(&mut self, rows: &mut Indexed, current: usize) -> Result<Vec<usize>> {
        let all = rows.all();
        if self.frame.start_bound.is_unbounded() && self.frame.end_bound.is_unbounded() {
            let edge = if self.is_end { all.end } else { all.start };
            return Ok(vec![edge; rows.rows_of(current..current + 1).len()]);
        }
        let own = (current, &self.key.values(rows, current).await?);
        let mut at = self.near;
        let mut before = self.rows_before(rows, at, own).await?;
        while at > 0 && before.contains(&0) {
            at -= 1;
            before = self.rows_before(rows, at, own).await?;
        }
        let mut edges: Vec<_> = before.iter().map(|count| rows.rows_of(0..at).end + count).collect();
        while at + 1 < rows.batch_count() && before.contains(&rows.rows_of(at..at + 1).len()) {
            at += 1;
            before = self.rows_before(rows, at, own).await?;
            edges.iter_mut().zip(&before).for_each(|(edge, count)| *edge += count);
        }
        self.near = rows.batch_with(edges[edges.len() - 1].saturating_sub(1));
        Ok(edges)
    }

    /// For each row of the current batch, how many rows of the `other` lie before its edge.
    async fn rows_before(
        &self,
        rows: &mut Indexed,
        other: usize,
        (current, own): (usize, &ArrayRef),
    ) -> Result<Vec<usize>> {
        let theirs = self.key.values(rows, other).await?;
        let (values, own_start, their_start) = match other.cmp(&current) {
            Ordering::Less => (concat(&[&theirs, own])?, theirs.len(), 0),
            Ordering::Equal => (own.clone(), 0, 0),
            Ordering::Greater => (concat(&[own, &theirs])?, 0, own.len()),
        };
        let (count, options) = (values.len(), if let Key::Value(it) = self.key { Some(it) } else { None });
        let frames = window_frames(&self.frame, &[SortColumn { values, options }], count)?;
        let edges =
            frames[own_start..][..own.len()].iter().map(|it| if self.is_end { it.end } else { it.start });
        Ok(edges.map(|edge| edge.saturating_sub(their_start).min(theirs.len())).collect())
    }
}

impl Key {
    async fn values(self, rows: &mut Indexed, at: usize) -> Result<ArrayRef> {
        Ok(match self {
            Self::Row => {
                Arc::new(Int64Array::from_iter_values(rows.rows_of(at..at + 1).map(|row| row as i64)))
            }
            Self::Group => Arc::new(Int64Array::from(rows.groups(at).await?)),
            Self::Value(_) => rows.keys(at).await?.swap_remove(0),
        })
    }
}
