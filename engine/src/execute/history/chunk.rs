//! All that is known of some keys, as Arrow columns, and the comparisons that the fold makes among them.
//!
//! The fold never holds a value, only the number of the entry that has it.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, DynComparator, Int8Array, Int64Array, RecordBatch, UInt64Array,
    make_array, make_comparator, new_null_array,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{SortOptions, concat};
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::arrow::row::Rows;
use datafusion::arrow::util::display::array_value_to_string;

use super::calendar::Calendar;
use crate::bind::Load;
use crate::bind::end_of_time;
use crate::common::Result;
use crate::execute::keys::describe_row;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A row of the table, or an event that follows from one or from the calendar.
    Row,
    Recorded,
    Incoming,
}

/// The position of an entry in its chunk.
pub(super) type Entry = u32;
/// A position in [`Chunk::times`].
pub(super) type Time = u32;

/// The columns are an event's, and then its row id, its origin, and a version's `sk` and end.
pub(super) struct Chunk<'a> {
    pub load: &'a Load,
    pub values: &'a [ArrayRef],
    /// The sequence's terms after the first.
    pub ties: &'a [ArrayRef],
    /// Each entry's time, each entry's end, the end of time, and the calendar's dates or the point that is withdrawn.
    pub times: ArrayRef,
    pub row_ids: &'a UInt64Array,
    pub surrogate_keys: &'a Int64Array,
    pub keys: Vec<usize>,
    tracked: Vec<usize>,
    deletes: &'a BooleanArray,
    origins: &'a Int8Array,
    scopes: Option<Rows>,
    value_nulls: Vec<Option<NullBuffer>>,
    value_orders: Vec<DynComparator>,
    tie_orders: Vec<DynComparator>,
    time_order: DynComparator,
}

fn orders(columns: &[ArrayRef]) -> Result<Vec<DynComparator>> {
    let order = |column: &ArrayRef| {
        let column = with_one_zero(column)?;
        Ok(make_comparator(&column, &column, SortOptions::default())?)
    };
    columns.iter().map(order).collect()
}

/// Arrow compares the bits of floats, by which -0.0 is not 0.0, and there are many NaNs.
fn with_one_zero(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Float32 => Arc::new(
            values
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x + 0.0 }),
        ),
        DataType::Float64 => Arc::new(
            values
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }),
        ),
        kind if kind.is_nested() => {
            let data = values.to_data();
            let parts =
                data.child_data().iter().map(|part| Ok(with_one_zero(&make_array(part.clone()))?.to_data()));
            let parts = parts.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(parts).build()?)
        }
        _ => values.clone(),
    })
}

impl<'a> Chunk<'a> {
    pub fn new(load: &'a Load, calendar: Option<&Calendar>, batch: &'a RecordBatch) -> Result<Self> {
        let (values, rest) = batch.columns().split_at(load.values.len());
        let (sequence, rest) = rest.split_at(load.rules.sequence.len());
        let end = end_of_time(&load.rules.sequence[0].data_type).filter(|_| load.rules.keeps_versions);
        let end = end.map_or_else(|| Ok(new_null_array(&load.time_type(), 1)), |end| end.to_array())?;
        let withdrawn =
            load.date.as_ref().filter(|_| load.withdraws).map(|moment| moment.to_array()).transpose()?;
        let dates = calendar.map(|calendar| &calendar.dates).or(withdrawn.as_ref());
        let times = [&sequence[0], &rest[4], &end].into_iter().chain(dates);
        let times = concat(&times.map(Arc::as_ref).collect::<Vec<_>>())?;
        let scope: Vec<_> =
            load.value_positions(&load.rules.scope).into_iter().map(|at| values[at].clone()).collect();
        Ok(Self {
            load,
            values,
            ties: &sequence[1..],
            deletes: rest[0].as_boolean(),
            row_ids: rest[1].as_primitive(),
            origins: rest[2].as_primitive(),
            surrogate_keys: rest[3].as_primitive(),
            keys: load.value_positions(&load.rules.keys),
            tracked: load.value_positions(&load.rules.tracked),
            scopes: calendar.map(|calendar| calendar.encode(&scope)).transpose()?.flatten(),
            value_nulls: values.iter().map(|column| column.logical_nulls()).collect(),
            value_orders: orders(values)?,
            tie_orders: orders(&sequence[1..])?,
            time_order: make_comparator(&times, &times, SortOptions::default())?,
            times,
        })
    }

    fn len(&self) -> u32 {
        self.origins.len() as u32
    }

    pub fn origin(&self, entry: Entry) -> Origin {
        [Origin::Row, Origin::Recorded, Origin::Incoming][self.origins.value(entry as usize) as usize]
    }

    pub fn deletes(&self, entry: Entry) -> bool {
        self.deletes.is_valid(entry as usize) && self.deletes.value(entry as usize)
    }

    /// Whether the entry only says that a snapshot's row for the key was rejected.
    pub fn is_unseen(&self, entry: Entry) -> bool {
        self.load.rules.from_snapshots && self.deletes.is_null(entry as usize)
    }

    /// Where a version ends, unless it is current.
    pub fn end_of(&self, version: Entry) -> Option<Time> {
        Some(self.len() + version).filter(|&end| self.is_known(end))
    }

    pub fn end_of_time(&self) -> Time {
        2 * self.len()
    }

    pub fn date(&self, position_in_calendar: usize) -> Time {
        self.end_of_time() + 1 + position_in_calendar as u32
    }

    pub fn is_known(&self, time: Time) -> bool {
        self.times.is_valid(time as usize)
    }

    /// An unknown time comes first.
    pub fn compare_times(&self, a: Time, b: Time) -> Ordering {
        if a == b { Ordering::Equal } else { (self.time_order)(a as usize, b as usize) }
    }

    pub fn compare_ties(&self, a: Entry, b: Entry) -> Ordering {
        let mut orders = self.tie_orders.iter().map(|order| order(a as usize, b as usize));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    pub fn scope(&self, entry: Entry) -> &[u8] {
        self.scopes.as_ref().map_or(&[], |scopes| scopes.row(entry as usize).data())
    }

    /// `later` with its NULLs filled from `earlier`.
    pub fn fill(&self, earlier: &Values, later: Entry) -> Values {
        let is_null =
            |nulls: &Option<NullBuffer>| nulls.as_ref().is_some_and(|nulls| nulls.is_null(later as usize));
        if !self.value_nulls.iter().any(is_null) {
            return Values::Of(later);
        }
        let pick = |(column, nulls)| if is_null(nulls) { earlier.entry(column) } else { later };
        Values::Mixed(self.value_nulls.iter().enumerate().map(pick).collect())
    }

    pub fn are_equal(&self, a: &Values, b: &Values) -> bool {
        self.agree_in(0..self.values.len(), a, b)
    }

    pub fn are_one_version(&self, a: &Values, b: &Values) -> bool {
        self.agree_in(self.tracked.iter().copied(), a, b)
    }

    fn agree_in(&self, mut columns: impl Iterator<Item = usize>, a: &Values, b: &Values) -> bool {
        a == b || columns.all(|at| self.value_orders[at](a.entry(at) as usize, b.entry(at) as usize).is_eq())
    }

    /// As in `city is Oslo and Rome`, for the first column in which they differ.
    pub fn describe_difference(&self, a: Entry, b: Entry) -> Result<String> {
        let differs = |at: &usize| self.value_orders[*at](a as usize, b as usize).is_ne();
        let Some(at) = self.tracked.iter().copied().chain(0..self.values.len()).find(differs) else {
            return Ok(String::new());
        };
        let shown = |entry: Entry| match self.values[at].is_null(entry as usize) {
            true => Ok("NULL".to_owned()),
            false => array_value_to_string(&self.values[at], entry as usize)
                .map(|text| text.chars().take(100).collect()),
        };
        Ok(format!(
            "{} is {} and then {}",
            self.load.table.columns[self.load.values[at]].name,
            shown(a)?,
            shown(b)?
        ))
    }

    /// As in `id = 7`.
    pub fn describe_key(&self, entry: Entry) -> Result<String> {
        let positions: Vec<_> = self.keys.iter().map(|&key| self.load.values[key]).collect();
        let keys: Vec<_> = self.keys.iter().map(|&key| self.values[key].clone()).collect();
        describe_row(&self.load.table, &positions, &keys, entry as usize)
    }

    pub fn describe_point(&self, time: Time, ties: Option<Entry>) -> Result<String> {
        let ties = ties.into_iter().flat_map(|entry| self.ties.iter().map(move |term| (term, entry)));
        let terms = [(&self.times, time)]
            .into_iter()
            .chain(ties)
            .map(|(term, at)| array_value_to_string(term, at as usize));
        Ok(terms.collect::<Result<Vec<_>, _>>()?.join(", "))
    }
}

/// A row, by the entry from which each column's value comes.
#[derive(Clone, PartialEq)]
pub(super) enum Values {
    Of(Entry),
    Mixed(Box<[Entry]>),
}

impl Values {
    pub fn entry(&self, column: usize) -> Entry {
        match self {
            Self::Of(entry) => *entry,
            Self::Mixed(entries) => entries[column],
        }
    }
}
