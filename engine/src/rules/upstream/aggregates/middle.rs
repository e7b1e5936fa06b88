//! The median of a frame that grows or slides. The values are kept in two sorted halves, and stock gets only the middle ones.

use std::collections::BTreeMap;

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{OwnedRow, RowConverter, SortField};
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;

use crate::functions::Call;

#[derive(Debug)]
pub(super) struct Middle {
    call: Call,
    converter: RowConverter,
    /// It has the middle value, if there is one.
    lower: Half,
    upper: Half,
}

#[derive(Debug, Default)]
struct Half {
    copies: BTreeMap<OwnedRow, usize>,
    count: usize,
}

impl Half {
    fn add(&mut self, value: OwnedRow) {
        *self.copies.entry(value).or_default() += 1;
        self.count += 1;
    }

    /// Tells whether it was there.
    fn remove(&mut self, value: &OwnedRow) -> bool {
        match self.copies.get_mut(value) {
            None => return false,
            Some(1) => _ = self.copies.remove(value),
            Some(copies) => *copies -= 1,
        }
        self.count -= 1;
        true
    }
}

impl Middle {
    pub fn new(call: Call, kind: &DataType) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(kind.clone())])?;
        Ok(Self { call, converter, lower: Half::default(), upper: Half::default() })
    }

    fn change(&mut self, values: &[ArrayRef], apply: impl Fn(&mut Self, OwnedRow)) -> Result<()> {
        let rows = self.converter.convert_columns(&values[..1])?;
        for row in (0..values[0].len()).filter(|&row| values[0].is_valid(row)) {
            apply(self, rows.row(row).owned());
            let Self { lower, upper, .. } = self;
            let (value, from, to) = match lower.count.checked_sub(upper.count) {
                Some(0 | 1) => continue,
                Some(_) => (lower.copies.keys().next_back().cloned(), lower, upper),
                None => (upper.copies.keys().next().cloned(), upper, lower),
            };
            value.into_iter().filter(|value| from.remove(value)).for_each(|value| to.add(value));
        }
        Ok(())
    }
}

impl Accumulator for Middle {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(values, |halves, value| {
            let is_upper = halves.lower.copies.keys().next_back().is_some_and(|middle| value > *middle);
            if is_upper { &mut halves.upper } else { &mut halves.lower }.add(value)
        })
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(values, |halves, value| _ = halves.lower.remove(&value) || halves.upper.remove(&value))
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let above = self.upper.copies.keys().next().filter(|_| self.lower.count == self.upper.count);
        let middle = self.lower.copies.keys().next_back().into_iter().chain(above);
        let mut stock = self.call.start()?;
        stock.update_batch(&self.converter.convert_rows(middle.map(OwnedRow::row))?)?;
        stock.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("the frames of a window are never merged")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("the frames of a window are never merged")
    }

    fn size(&self) -> usize {
        (self.lower.copies.len() + self.upper.copies.len()) * 2 * size_of::<(OwnedRow, usize)>()
    }
}
