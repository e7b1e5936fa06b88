//! Puts a scan's small batches together, as those of many small files. Each would cost every operator as much as a full one.

use std::iter::{from_fn, once};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;

use super::error::Result;
use super::footprint::bytes_of;

const SMALL_ROWS: usize = 256;
const SMALL_BYTES: usize = 128 * 1024;
/// Bounds how far a scan reads ahead, and the list of a text column's buffers.
const MOST_PIECES: usize = 32;

/// An error of the source still comes after all the rows before it.
pub(super) fn merge_small(
    batches: impl Iterator<Item = Result<RecordBatch>>,
    most_rows: usize,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let is_small =
        |batch: &RecordBatch| batch.num_rows() <= SMALL_ROWS && bytes_of(batch.columns()) <= SMALL_BYTES;
    let mut batches = batches.peekable();
    // It starts slowly, for a query that wants only the first rows.
    let mut most_pieces = 1;
    from_fn(move || {
        let first = match batches.next()? {
            Ok(first) if is_small(&first) => first,
            other => return Some(other),
        };
        let mut rows = first.num_rows();
        let mut fits = |next: &Result<RecordBatch>| {
            next.as_ref().is_ok_and(|next| {
                rows += next.num_rows();
                rows <= most_rows && is_small(next)
            })
        };
        let more = from_fn(|| batches.next_if(&mut fits)?.ok()).take(most_pieces - 1);
        let pieces: Vec<_> = once(first).chain(more).collect();
        most_pieces = MOST_PIECES.min(2 * most_pieces);
        Some(match &pieces[..] {
            [only] => Ok(only.clone()),
            _ => concat_batches(pieces[0].schema_ref(), &pieces).map_err(Into::into),
        })
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array};
    use datafusion::arrow::datatypes::Int64Type;

    use super::*;
    use crate::common::Error;

    /// A size of 0 stands for an error.
    fn merged(sizes: &[i64], most_rows: usize) -> Vec<i64> {
        let mut numbers = 0..;
        let batch = |&rows: &i64| {
            let values: ArrayRef =
                Arc::new(Int64Array::from_iter_values(numbers.by_ref().take(rows as usize)));
            if rows == 0 { Err(Error::data("bad")) } else { Ok(RecordBatch::try_from_iter([("n", values)])?) }
        };
        let merged: Vec<_> = merge_small(sizes.iter().map(batch), most_rows).collect();
        let values = merged.iter().flatten().flat_map(|it| it.column(0).as_primitive::<Int64Type>().values());
        assert!(values.copied().eq(0..sizes.iter().sum()));
        merged.iter().map(|it| it.as_ref().map_or(0, |it| it.num_rows() as i64)).collect()
    }

    #[test]
    fn rows_and_errors_keep_their_order_in_fewer_batches() {
        assert_eq!(merged(&[1; 100], 8192), [1, 2, 4, 8, 16, 32, 32, 5]);
        assert_eq!(merged(&[1, 2, 3, 4, 1000, 5, 6, 0, 7], 8192), [1, 5, 4, 1000, 11, 0, 7]);
        assert_eq!(merged(&[3; 8], 7), [3, 6, 6, 6, 3]);
    }
}
