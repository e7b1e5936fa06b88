//! Row ids and deletion vectors: deleting a row masks it and leaves its Parquet file alone.

use std::ops::{BitOr, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::array::{BooleanArray, BooleanBufferBuilder};
use datafusion::arrow::compute::filter_record_batch;
use roaring::{RoaringBitmap, RoaringTreemap};

use crate::catalog::{DataFile, Part, SpilledRows, StoredFile, Table};
use crate::common::{Error, Result};
use crate::storage::log::{PendingFile, Store};

/// A set of row ids. An id holds for one state of a table only.
pub(crate) type RowIds = RoaringTreemap;

/// The part's position is in the high half, which is also how [`RowIds`] groups them.
pub(super) fn row_id(part: usize, row: u64) -> u64 {
    (part as u64) << 32 | row
}

/// A mark for each row of a table, which several threads can set in any order.
pub(crate) struct RowMarks(Vec<Vec<AtomicU64>>);

impl RowMarks {
    pub fn new(table: &Table) -> Self {
        let words = |part: &Part| (0..part.rows().div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        Self(table.parts.iter().map(words).collect())
    }

    /// Returns the positions of the ids that were marked already. Neighbours take one atomic write together.
    pub fn mark(&self, ids: &[u64]) -> Vec<usize> {
        let (mut repeated, mut done) = (Vec::new(), 0);
        let bit = |id: &u64| 1 << (id % 64);
        for near in ids.chunk_by(|a, b| a < b && a / 64 == b / 64) {
            let bits = near.iter().map(bit).fold(0, BitOr::bitor);
            let before = self.word(near[0]).fetch_or(bits, Ordering::Relaxed);
            if before & bits != 0 {
                repeated.extend((done..).zip(near).filter(|(_, id)| before & bit(id) != 0).map(|(at, _)| at));
            }
            done += near.len();
        }
        repeated
    }

    pub fn is_marked(&self, id: u64) -> bool {
        self.word(id).load(Ordering::Relaxed) & 1 << (id % 64) != 0
    }

    fn word(&self, id: u64) -> &AtomicU64 {
        &self.0[(id >> 32) as usize][id as u32 as usize / 64]
    }
}

pub(super) fn deletion_vector(store: &Store, data: &DataFile) -> Result<Arc<RoaringBitmap>> {
    let Some(file) = &data.deletions else { return Ok(Arc::default()) };
    store.deletion_vectors.get_or_load(&file.name, || {
        let rows = RoaringBitmap::deserialize_from(&store.folder.read_verified(file)?[..]);
        Ok(Arc::new(rows.map_err(|cause| Error::damaged(&store.folder.data_path(file), cause))?))
    })
}

/// Which of `rows` remain, or `None` if all do.
pub(super) fn live_rows(deleted: &RoaringBitmap, rows: Range<u64>) -> Option<BooleanArray> {
    let mut deleted = deleted.range(rows.start as u32..rows.end as u32).peekable();
    deleted.peek()?;
    let count = (rows.end - rows.start) as usize;
    let mut mask = BooleanBufferBuilder::new(count);
    mask.append_n(count, true);
    deleted.for_each(|row| mask.set_bit((u64::from(row) - rows.start) as usize, false));
    Some(BooleanArray::new(mask.finish(), None))
}

/// The parts without the given rows. New deletion vectors are added to `files`.
pub(crate) fn delete_rows(
    store: &Store,
    parts: &[Part],
    ids: &RowIds,
    files: &mut Vec<PendingFile>,
) -> Result<Vec<Part>> {
    let mut by_part = ids.bitmaps().peekable();
    let mut remaining = Vec::with_capacity(parts.len());
    for (position, part) in parts.iter().enumerate() {
        let Some((_, rows)) = by_part.next_if(|(next, _)| *next as usize == position) else {
            remaining.push(part.clone());
            continue;
        };
        if rows.len() + part.deleted_rows() == part.rows() {
            continue;
        }
        remaining.push(match part {
            Part::Memory(batch, memory) => match live_rows(rows, 0..part.rows()) {
                Some(live) => Part::Memory(filter_record_batch(batch, &live)?, memory.clone()),
                None => part.clone(),
            },
            Part::Spilled(spilled) => match live_rows(rows, 0..part.rows()) {
                Some(live) => Part::Spilled(SpilledRows::new(
                    &spilled.file,
                    &filter_record_batch(&spilled.read()?, &live)?,
                )?),
                None => part.clone(),
            },
            Part::Parquet(data) => {
                let deletions = Some(write_vector(store, rows | &*deletion_vector(store, data)?, files)?);
                Part::Parquet(Arc::new(DataFile { deletions, ..DataFile::clone(data) }))
            }
        });
    }
    Ok(remaining)
}

/// The new file is added to `files`.
pub(super) fn write_vector(
    store: &Store,
    mut deleted: RoaringBitmap,
    files: &mut Vec<PendingFile>,
) -> Result<StoredFile> {
    deleted.optimize();
    let mut content = Vec::with_capacity(deleted.serialized_size());
    let mut output = store.new_data_file("deleted")?;
    deleted.serialize_into(&mut content).map_err(|cause| Error::io("write", output.path(), cause))?;
    output.write_content(&content)?;
    let (file, pending) = output.finish(deleted.len())?;
    files.push(pending);
    Ok(file)
}
