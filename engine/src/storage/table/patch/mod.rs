//! Writes rows anew that have new values in a few columns.
//!
//! Where most rows of a file's row groups change, the new file can `borrow` the other columns. Elsewhere those are read
//! for just the rows that change.

mod borrow;
mod new_values;

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::internal_datafusion_err;

use super::data_files::open_data_file;
use super::deletions::{RowIds, row_id};
use super::source::TableSource;
use super::writer::TableWriter;
use crate::catalog::{Part, Table};
use crate::common::{Piece, Request, Result, Source};
use crate::parquet::ParquetFile;
use crate::storage::log::Store;
use new_values::NewValues;

pub(crate) struct Patch {
    /// Of the rows that change.
    source: Arc<TableSource>,
    store: Arc<Store>,
    table: Arc<Table>,
    ids: RowIds,
    /// Positions in the table, in order.
    assigned: Vec<usize>,
    kept: Vec<usize>,
    /// The assigned columns of the rows, in the order of their ids.
    values: Vec<Part>,
}

/// A row group of which some rows change.
pub(crate) struct Group {
    part: usize,
    number: usize,
    /// Positions in the file.
    rows: Range<u64>,
    changed: u64,
}

impl Patch {
    /// `values` are the parts of a temporary table.
    pub fn new(
        store: Arc<Store>,
        table: Arc<Table>,
        ids: RowIds,
        assigned: Vec<usize>,
        values: Vec<Part>,
    ) -> Self {
        let kept = (0..table.columns.len()).filter(|column| !assigned.contains(column)).collect();
        let source = Arc::new(TableSource::new(store.clone(), table.clone()).only(&ids));
        Self { source, store, table, ids, assigned, kept, values }
    }

    /// The work, in at most so many consecutive shares.
    pub fn shares(&self, most: usize) -> Result<Vec<Vec<Group>>> {
        let all = Request::new(&*self.source, Some(&Vec::new()))?;
        let mut groups = Vec::new();
        for (part, ids) in self.ids.bitmaps() {
            let part = part as usize;
            for slice in self.open(part)?.slices(0..self.table.parts[part].rows(), &all) {
                let changed = ids.range_cardinality(slice.rows.start as u32..slice.rows.end as u32);
                groups.extend((changed > 0).then_some(Group {
                    part,
                    number: slice.group,
                    rows: slice.rows,
                    changed,
                }));
            }
        }
        let worthwhile = rows_in(&groups) as usize / self.store.row_group_rows;
        let length = groups.len().div_ceil(worthwhile.clamp(1, most));
        let mut groups = groups.into_iter().peekable();
        Ok(std::iter::from_fn(|| groups.peek().is_some().then(|| groups.by_ref().take(length).collect()))
            .collect())
    }

    /// It yields after each row group, so that it can be given up.
    pub async fn write(&self, share: &[Group]) -> Result<TableWriter> {
        let mut writer = TableWriter::stored(self.store.clone(), self.table.clone());
        let Some(first) = share.first() else { return Ok(writer) };
        let start = row_id(first.part, first.rows.start);
        let earlier = self.ids.rank(start) - u64::from(self.ids.contains(start));
        let mut values = NewValues::after(&self.values, earlier, self.assigned.len())?;
        for groups in share.chunk_by(|a, b| a.part == b.part) {
            let file = self.open(groups[0].part)?;
            if file.can_lend() && self.is_worth_borrowing(groups) {
                writer.append(self.write_borrowing(&file, groups, &mut values).await?)?;
                continue;
            }
            for group in groups {
                self.write_rows(group, &mut values, &mut writer)?;
                tokio::task::yield_now().await;
            }
        }
        writer.close_file().map(|()| writer)
    }

    fn write_rows(&self, group: &Group, values: &mut NewValues, writer: &mut TableWriter) -> Result<()> {
        let request = Request { scan: Some(0), ..Request::new(&*self.source, Some(&self.kept))? };
        let piece = Piece { part: group.part, range: group.rows.clone() };
        for batch in self.source.clone().read(piece, Arc::new(request))? {
            let mut kept = batch?;
            while kept.num_rows() > 0 {
                let new = values.next(kept.num_rows())?;
                let rows = new[0].len();
                let mut row: Vec<ArrayRef> = kept.slice(0, rows).columns().to_vec();
                self.assigned.iter().zip(new).for_each(|(&column, values)| row.insert(column, values));
                writer.write(&row)?;
                kept = kept.slice(rows, kept.num_rows() - rows);
            }
        }
        Ok(())
    }

    fn open(&self, part: usize) -> Result<ParquetFile> {
        let Part::Parquet(data) = &self.table.parts[part] else {
            return Err(internal_datafusion_err!("a stored table has rows that are in no file").into());
        };
        Ok(open_data_file(&self.store, data, &self.table)?.with_cache(self.store.columns.clone(), 0))
    }
}

fn rows_in(groups: &[Group]) -> u64 {
    groups.iter().map(|group| group.rows.end - group.rows.start).sum()
}
