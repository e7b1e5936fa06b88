//! What a function keeps of the rows from the start of a partition, to tell its value for the last of them and their peers.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions_window::{cume_dist, nth_value, rank};
use datafusion::logical_expr::{Accumulator, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, WindowExpr};

use super::quirks::{function_of, has_filter, ignores_nulls, whole_number};

pub(super) enum Total {
    Aggregate(Box<dyn Accumulator>),
    /// These two have the number of the partition's rows.
    PercentRank(usize),
    CumeDist(usize),
    Picked(Pick),
}

pub(super) struct Pick {
    /// How many values are still to be passed over. Without it the last is wanted.
    to_skip: Option<usize>,
    is_found: bool,
    ignores_nulls: bool,
    value: ScalarValue,
}

impl Total {
    /// Also tells whether all rows of the partition count as peers.
    pub fn of(call: &Arc<dyn WindowExpr>, rows: usize) -> Result<Option<(Self, bool)>> {
        let frame = call.get_window_frame();
        let is_whole = frame.end_bound.is_unbounded();
        let ends_with_peers =
            frame.end_bound == WindowFrameBound::CurrentRow && frame.units != WindowFrameUnits::Rows;
        let fits = frame.start_bound.is_unbounded() && (is_whole || ends_with_peers);
        if let Some(aggregate) = call.as_any().downcast_ref::<PlainAggregateWindowExpr>() {
            let total =
                || Ok((Self::Aggregate(aggregate.get_aggregate_expr().create_accumulator()?), is_whole));
            return (fits && !has_filter(&**call)).then(total).transpose();
        }
        let Some(function) = function_of(&**call) else { return Ok(None) };
        let is = |builtin| *function.fun() == builtin;
        let nth = function
            .args()
            .get(1)
            .and_then(whole_number)
            .and_then(|nth| usize::try_from(nth).ok()?.checked_sub(1));
        let to_skip = match nth {
            _ if is(rank::percent_rank_udwf()) => return Ok(Some((Self::PercentRank(rows), false))),
            _ if is(cume_dist::cume_dist_udwf()) => return Ok(Some((Self::CumeDist(rows), false))),
            _ if is(nth_value::first_value_udwf()) => Some(0),
            _ if is(nth_value::last_value_udwf()) => None,
            Some(_) if is(nth_value::nth_value_udwf()) => nth,
            _ => return Ok(None),
        };
        let value = ScalarValue::try_new_null(call.field()?.data_type())?;
        let pick =
            |ignores_nulls| (Self::Picked(Pick { to_skip, is_found: false, ignores_nulls, value }), is_whole);
        Ok(ignores_nulls(function).filter(|_| fits).map(pick))
    }

    pub fn add(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        match self {
            Self::Aggregate(total) => total.update_batch(arguments),
            Self::Picked(pick) if !pick.is_found => pick.add(&arguments[0]),
            _ => Ok(()),
        }
    }

    /// `peers` are the positions of the rows that get it.
    pub fn value(&mut self, peers: std::ops::Range<usize>) -> Result<ScalarValue> {
        Ok(match self {
            Self::Aggregate(total) => total.evaluate()?,
            Self::PercentRank(rows) => (peers.start as f64 / (*rows - 1).max(1) as f64).into(),
            Self::CumeDist(rows) => (peers.end as f64 / *rows as f64).into(),
            Self::Picked(pick) => pick.value.clone(),
        })
    }

    pub fn bytes(&self) -> usize {
        if let Self::Aggregate(total) = self { total.size() } else { 0 }
    }
}

impl Pick {
    fn add(&mut self, values: &ArrayRef) -> Result<()> {
        let nulls = values.logical_nulls().filter(|_| self.ignores_nulls);
        let mut rows =
            (0..values.len()).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        let found = match &mut self.to_skip {
            None => rows.next_back(),
            Some(to_skip) => {
                let found = rows.clone().nth(*to_skip);
                (self.is_found, *to_skip) = (found.is_some(), to_skip.saturating_sub(rows.count()));
                found
            }
        };
        if let Some(row) = found {
            self.value = ScalarValue::try_from_array(values, row)?;
        }
        Ok(())
    }
}
