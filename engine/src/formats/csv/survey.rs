//! Finds a file's decimal mark and order of day and month from the declared columns, when a value first needs them.

use std::sync::Arc;

use super::rows::Sheet;
use crate::common::ColumnType;
use crate::formats::convert::Converter;
use crate::formats::records::Records;
use crate::formats::values::{Mark, Marking, Notation, Order, Poll, fitting_marks, fitting_orders};
use crate::formats::worksheet::is_typed;

pub(super) struct Survey<'a> {
    pub sheet: &'a Arc<Sheet>,
    pub converter: &'a Converter,
    /// The field of each column.
    pub fields: &'a [Option<usize>],
}

impl Survey<'_> {
    /// Reads until a batch has values that fit only one of two readings, and gives the winner's position.
    fn vote(
        &self,
        has_say: fn(&ColumnType) -> bool,
        fits: fn(&str, &mut String) -> [bool; 2],
    ) -> Option<usize> {
        let columns = self.converter.columns.iter().zip(self.fields);
        let fields: Vec<_> =
            columns.filter(|(it, _)| has_say(&it.data_type)).filter_map(|(_, at)| *at).collect();
        let mut poll = Poll::default();
        let mut scratch = String::new();
        let is_written = |span| self.sheet.file.worksheet.is_none() || !is_typed(span);
        let mut count = |text: &str, records: &Records| {
            for span in
                fields.iter().flat_map(|&field| records.column(field)).filter(|&span| is_written(span))
            {
                poll.add(fits(text[span.range()].trim(), &mut scratch));
            }
            Ok(poll.winner())
        };
        // The reader that asks will meet any error itself.
        let mut rows = self.sheet.rows(0..u64::MAX).ok()?;
        std::iter::from_fn(|| rows.next(&mut count).ok()?).flatten().next()
    }
}

impl Notation for Survey<'_> {
    fn settled_marking(&self) -> Option<Marking> {
        self.converter.given.mark.map(Marking::Known).or(self.sheet.marking.get().copied())
    }

    fn marking(&self) -> Marking {
        let find = || {
            let winner = self.vote(|kind| kind.to_arrow().is_numeric(), fitting_marks);
            winner.map_or(self.sheet.default_marking(), |at| Marking::Known(Mark::BOTH[at]))
        };
        self.settled_marking().unwrap_or_else(|| *self.sheet.marking.get_or_init(find))
    }

    fn order(&self) -> Option<Order> {
        let find =
            || self.vote(|kind| kind.to_arrow().is_temporal(), fitting_orders).map(|at| Order::BOTH[at]);
        *self.sheet.order.get_or_init(|| self.converter.given.order().or_else(find))
    }
}
