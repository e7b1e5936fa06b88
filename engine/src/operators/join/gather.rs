//! Fetches either side's columns for the rows that a join has paired.

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_null_array};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::take;
use datafusion::common::JoinSide;
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::physical_plan::joins::utils::JoinFilter;

use super::index::Pairs;
use super::output::Output;
use crate::operators::batches::with_columns;

pub(super) struct Gather<'a> {
    held: &'a RecordBatch,
    streamed: RecordBatch,
    /// NULL for a streamed row without a partner.
    held_rows: UInt32Array,
    /// `None` if each is there once, so that its columns can be passed on untouched.
    streamed_rows: Option<UInt32Array>,
}

impl<'a> Gather<'a> {
    pub fn new(held: &'a RecordBatch, streamed: RecordBatch, pairs: Pairs) -> Self {
        let streamed_rows =
            pairs.streamed.filter(|rows| !is_each_once(rows, streamed.num_rows())).map(Into::into);
        Self { held, streamed, held_rows: pairs.held.into(), streamed_rows }
    }

    fn len(&self) -> usize {
        self.held_rows.len()
    }

    /// The positions of each pair's held and streamed row.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let streamed =
            |pair: usize| self.streamed_rows.as_ref().map_or(pair, |rows| rows.value(pair) as usize);
        self.held_rows.values().iter().enumerate().map(move |(pair, &held)| (held as usize, streamed(pair)))
    }

    pub fn matching(self, filter: &JoinFilter) -> Result<Self> {
        if self.len() == 0 {
            return Ok(self);
        }
        let sides = filter.column_indices().iter().map(|column| self.column(column.side, column.index));
        let candidates = with_columns(filter.schema().clone(), sides.collect::<Result<_>>()?, self.len())?;
        let verdicts = filter.expression().evaluate(&candidates)?.into_array(candidates.num_rows())?;
        let verdicts = as_boolean_array(&verdicts)?;
        let accepted = verdicts
            .nulls()
            .map_or_else(|| verdicts.values().clone(), |known| verdicts.values() & known.inner());
        Ok(self.filter(&accepted))
    }

    pub fn into_batch(self, Output { columns, schema, .. }: &Output) -> Result<RecordBatch> {
        let columns = columns.iter().map(|&(side, position)| self.column(side, position));
        with_columns(schema.clone(), columns.collect::<Result<_>>()?, self.len())
    }

    fn filter(self, accepted: &BooleanBuffer) -> Self {
        let count = accepted.count_set_bits();
        if count == self.len() {
            return self;
        }
        let mut positions = Vec::with_capacity(count);
        positions.extend(accepted.set_indices_u32());
        let pick =
            |rows: &UInt32Array| positions.iter().map(|&position| rows.values()[position as usize]).collect();
        let held = pick(&self.held_rows);
        let streamed = self.streamed_rows.as_ref().map(pick);
        Self::new(self.held, self.streamed, Pairs { held, streamed: streamed.or(Some(positions)) })
    }

    /// Adds the streamed rows that have no partner, each in its place.
    pub fn with_unmatched(self) -> Self {
        let Some(matched) = &self.streamed_rows else { return self };
        let matched = matched.values();
        let partners = self.held_rows.values();
        let rows = self.streamed.num_rows();
        let mut counts = vec![0_u32; rows];
        matched.iter().for_each(|&row| counts[row as usize] += 1);
        let total = matched.len() + counts.iter().filter(|&&count| count == 0).count();
        let mut held = vec![0; total];
        let mut is_matched = vec![false; total];
        // Each pair moves back by the number of unmatched rows before it.
        let gaps: Vec<_> = counts
            .iter()
            .scan(0, |gaps, &count| Some(std::mem::replace(gaps, *gaps + usize::from(count == 0))))
            .collect();
        for (position, (&row, &partner)) in matched.iter().zip(partners).enumerate() {
            let place = position + gaps[row as usize];
            (held[place], is_matched[place]) = (partner, true);
        }
        let repeated = || {
            counts.iter().zip(0..).flat_map(|(&count, row)| std::iter::repeat_n(row, count.max(1) as usize))
        };
        let streamed_rows = (total > rows).then(|| repeated().collect::<Vec<u32>>().into());
        let nulls = BooleanBuffer::collect_bool(total, |place| is_matched[place]);
        Self { held_rows: UInt32Array::new(held.into(), Some(nulls.into())), streamed_rows, ..self }
    }

    fn column(&self, side: JoinSide, position: usize) -> Result<ArrayRef> {
        Ok(match (side, &self.streamed_rows) {
            (JoinSide::Left, _) if self.held.num_rows() == 0 => {
                new_null_array(self.held.column(position).data_type(), self.len())
            }
            (JoinSide::Left, _) => take(self.held.column(position), &self.held_rows, None)?,
            (_, None) => self.streamed.column(position).clone(),
            (_, Some(rows)) => take(self.streamed.column(position), rows, None)?,
        })
    }
}

fn is_each_once(list: &[u32], rows: usize) -> bool {
    // Without an early exit the compiler makes vector code of it.
    list.len() == rows && list.iter().zip(0..).fold(true, |same, (&listed, row)| same & (listed == row))
}
