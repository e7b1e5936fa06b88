//! Which rows two states of a stored table do not share.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::arrow::row::{RowConverter, SortField};
use roaring::RoaringBitmap;

use super::deletions::{RowIds, deletion_vector};
use super::source::TableSource;
use crate::catalog::{DataFile, Part, Table};
use crate::common::{Result, check_interrupt, read_all};
use crate::storage::log::Store;

#[derive(Debug, Default)]
pub(crate) struct Difference {
    /// In the old state.
    pub deleted: RowIds,
    /// In the new one.
    pub inserted: RowIds,
}

impl Difference {
    /// Both have the same columns. It reads rows only where compaction has moved them.
    pub fn between(store: &Arc<Store>, old: &Arc<Table>, new: &Arc<Table>) -> Result<Self> {
        let [gone, mut deleted] = lacking(store, old, new)?;
        let [added, mut inserted] = lacking(store, new, old)?;
        deleted |= &gone;
        inserted |= &added;
        let is_compacted = |part: u32| files(new).any(|(at, data)| at == part && data.is_compacted);
        let moved = added.bitmaps().filter(|(part, _)| is_compacted(*part));
        let moved = RowIds::from_bitmaps(moved.map(|(part, rows)| (part, rows.clone())));
        let mut difference = Self { deleted, inserted };
        if !gone.is_empty() && !moved.is_empty() {
            difference.cancel(rows_of(store, old, &gone)?, rows_of(store, new, &moved)?)?;
        }
        Ok(difference)
    }

    pub fn len(&self) -> u64 {
        self.deleted.len() + self.inserted.len()
    }

    /// Compaction keeps the order, and new rows come last. So one pass pairs each row that has moved with its old self.
    fn cancel(
        &mut self,
        mut gone: impl Iterator<Item = Result<Row>>,
        moved: impl Iterator<Item = Result<Row>>,
    ) -> Result<()> {
        let mut pairs = Self::default();
        for row in moved {
            let (new_id, values) = row?;
            let twin = gone.find(|old| !matches!(old, Ok((_, other)) if *other != values)).transpose()?;
            let Some((old_id, _)) = twin else { break };
            pairs.deleted.insert(old_id);
            pairs.inserted.insert(new_id);
        }
        self.deleted -= pairs.deleted;
        self.inserted -= pairs.inserted;
        Ok(())
    }
}

fn files(table: &Table) -> impl Iterator<Item = (u32, &DataFile)> {
    (0..)
        .zip(&table.parts)
        .filter_map(|(at, part)| if let Part::Parquet(data) = part { Some((at, &**data)) } else { None })
}

/// The rows of `table` that `other` lacks: those in files that it does not have, and those that it masks.
fn lacking(store: &Store, table: &Table, other: &Table) -> Result<[RowIds; 2]> {
    let theirs: HashMap<_, _> = files(other).map(|(_, data)| (&data.file.name, data)).collect();
    let mask = |data: &DataFile| data.deletions.as_ref().map(|file| file.name.clone());
    let [mut whole, mut masked] = [Vec::new(), Vec::new()];
    for (at, data) in files(table) {
        let (list, rows) = match theirs.get(&data.file.name) {
            Some(same) if mask(same) == mask(data) => continue,
            Some(same) => (&mut masked, RoaringBitmap::clone(&*deletion_vector(store, same)?)),
            None => {
                let mut all = RoaringBitmap::new();
                all.insert_range(0..data.file.rows as u32);
                (&mut whole, all)
            }
        };
        let live = rows - &*deletion_vector(store, data)?;
        list.extend((!live.is_empty()).then_some((at, live)));
    }
    Ok([whole, masked].map(RowIds::from_bitmaps))
}

/// Its id, and bytes that are equal if all values are.
type Row = (u64, Vec<u8>);

fn rows_of(
    store: &Arc<Store>,
    table: &Arc<Table>,
    ids: &RowIds,
) -> Result<impl Iterator<Item = Result<Row>>> {
    let fields = table.columns.iter().map(|column| SortField::new(column.data_type.to_arrow()));
    let converter = RowConverter::new(fields.collect())?;
    let split = move |batch: Result<RecordBatch>| -> Result<Vec<Result<Row>>> {
        check_interrupt()?;
        let mut columns = batch?.columns().to_vec();
        let ids = columns.remove(columns.len() - 1);
        let rows = converter.convert_columns(&columns)?;
        let ids = ids.as_primitive::<UInt64Type>().values();
        Ok(ids.iter().zip(&rows).map(|(&id, row)| Ok((id, row.data().to_vec()))).collect())
    };
    let source = TableSource::new(store.clone(), table.clone()).with_row_ids().only(ids);
    Ok(read_all(Arc::new(source))?
        .flat_map(move |batch| split(batch).unwrap_or_else(|error| vec![Err(error)])))
}
