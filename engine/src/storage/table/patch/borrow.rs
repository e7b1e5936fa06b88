//! Writes only the assigned columns of whole row groups, in a file that borrows the others.
//!
//! Those that share a file with an assigned one are first copied out of it, still encoded, so that the old values can go.
//! The next `UPDATE` of the same columns then copies nothing.
//!
//! The rows that do not change come along, and the new file's deletion vector masks them from the start. So to all
//! that reads the table, this is the same as writing just the rows that change.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray, UInt32Array};
use datafusion::arrow::compute::{concat, take};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use roaring::RoaringBitmap;

use super::new_values::NewValues;
use super::{Group, Patch, rows_in};
use crate::catalog::{DataFile, Loan, Part};
use crate::common::Result;
use crate::parquet::{ParquetFile, ParquetWriter};
use crate::storage::log::{NewFile, PendingFile};
use crate::storage::table::deletions::write_vector;
use crate::storage::table::writer::Written;

/// Of a whole row group. Fewer rows are better merged with others into one file.
const LEAST_SHARE: u64 = 32;
/// A scan opens each.
const MOST_LENDERS: usize = 7;

impl Patch {
    pub(super) fn is_worth_borrowing(&self, groups: &[Group]) -> bool {
        let can_be_padded = |&column: &usize| {
            let kind = self.table.columns[column].data_type.to_arrow();
            kind.is_primitive() || matches!(kind, DataType::Boolean | DataType::Utf8View)
        };
        let changed: u64 = groups.iter().map(|group| group.changed).sum();
        4 * changed >= 3 * rows_in(groups)
            && LEAST_SHARE * changed >= self.store.row_group_rows as u64
            && self.assigned.iter().all(can_be_padded)
    }

    /// With the file of the copied columns, if there are any.
    fn take_loans(&self, file: &ParquetFile, groups: &[Group]) -> Result<(Vec<Loan>, Option<PendingFile>)> {
        let numbers: Vec<_> = groups.iter().map(|group| group.number).collect();
        let mut loans = file.loans_within(&numbers, &self.kept);
        if loans.len() >= MOST_LENDERS {
            loans.clear();
        }
        let rest = file.columns_outside(&loans, &self.kept);
        if rest.is_empty() {
            return Ok((loans, None));
        }
        let output = self.store.new_data_file("parquet")?;
        let path = output.path().to_owned();
        let (copy, pending) =
            file.copy((&numbers, &rest), (output, &path), NewFile::start_footer)?.finish(rows_in(groups))?;
        file.share_kept((&numbers, &rest), &copy.name);
        loans.push(Loan {
            bytes: copy.bytes,
            file: copy,
            columns: rest.len(),
            groups: (0..groups.len()).collect(),
        });
        Ok((loans, Some(pending)))
    }

    pub(super) async fn write_borrowing(
        &self,
        file: &ParquetFile,
        groups: &[Group],
        values: &mut NewValues<'_>,
    ) -> Result<Written> {
        let (loans, copy) = self.take_loans(file, groups)?;
        let assigned =
            Arc::new(self.table.schema(|column| column.stored_as.clone()).project(&self.assigned)?);
        let output = self.store.new_data_file("parquet")?;
        let sample = RecordBatch::try_new(assigned.clone(), values.clone().next(usize::MAX)?)?;
        let mut writer = ParquetWriter::new(output.path().into(), output, &sample)?;
        let mut masked = RoaringBitmap::new();
        for group in groups {
            let changed = self.changed_in(group);
            let (start, rows) = (writer.rows() as u32, rows_in(std::slice::from_ref(group)) as u32);
            masked.insert_range(start..start + rows);
            masked -= RoaringBitmap::from_iter(changed.iter().map(|row| start + row));
            writer.write_group(padded_batches(values, &assigned, &changed, rows))?;
            tokio::task::yield_now().await;
        }
        let rows = writer.rows();
        let (new, pending) = writer.finish_with(NewFile::start_footer)?.finish(rows)?;
        let mut files: Vec<_> = copy.into_iter().chain([pending]).collect();
        let deletions =
            (!masked.is_empty()).then(|| write_vector(&self.store, masked, &mut files)).transpose()?;
        let data = DataFile { deletions, loans, ..DataFile::new(new) };
        Ok(Written { parts: vec![Part::Parquet(Arc::new(data))], files })
    }

    /// Positions in the group.
    fn changed_in(&self, group: &Group) -> Vec<u32> {
        let (start, end) = (group.rows.start as u32, group.rows.end as u32);
        let of_part = self.ids.bitmaps().filter(|(part, _)| *part as usize == group.part);
        of_part.flat_map(|(_, rows)| rows.range(start..end)).map(|row| row - start).collect()
    }
}

/// The assigned columns of a group of so many `rows`.
fn padded_batches(
    values: &mut NewValues,
    schema: &SchemaRef,
    mut changed: &[u32],
    rows: u32,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let mut done = 0;
    let mut next = move || {
        if changed.is_empty() {
            return Ok(None);
        }
        let new = values.next(changed.len())?;
        let (places, later) = changed.split_at(new[0].len());
        let end = later.first().copied().unwrap_or(rows);
        let columns = new.iter().map(|values| padded(values, places, done..end)).collect::<Result<_>>()?;
        (changed, done) = (later, end);
        Ok(Some(RecordBatch::try_new(schema.clone(), columns)?))
    };
    std::iter::from_fn(move || next().transpose())
}

/// The `values` at their `places` among the `rows`. Between them text is empty, and other types repeat a neighbour,
/// which takes no room and leaves the bounds as they are.
fn padded(values: &ArrayRef, places: &[u32], rows: std::ops::Range<u32>) -> Result<ArrayRef> {
    if places.len() == rows.len() {
        return Ok(values.clone());
    }
    let is_text = *values.data_type() == DataType::Utf8View;
    let (mut next, count) = (0, places.len());
    let source = |row: u32| {
        let is_given = places.get(next) == Some(&row);
        let source = if is_text && !is_given { count } else { next.min(count - 1) };
        next += usize::from(is_given);
        source as u32
    };
    let sources = UInt32Array::from_iter_values(rows.map(source));
    let values = if is_text { concat(&[values, &StringViewArray::from(vec![""])])? } else { values.clone() };
    Ok(take(&values, &sources, None)?)
}
