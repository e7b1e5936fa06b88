//! One state of a table, as a source of rows.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, UInt64Array, new_null_array};
use datafusion::arrow::compute::{filter_record_batch, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, SchemaBuilder, SchemaRef};
use datafusion::common::stats::Precision;
use roaring::RoaringBitmap;
use twox_hash::XxHash3_64;

use super::data_files::open_data_file;
use super::deletions::{RowIds, deletion_vector, live_rows, row_id};
use super::sift::Sift;
use super::stand_ins::StandIns;
use crate::catalog::{DataFile, Part, Snapshot, Table};
use crate::common::portable::{Recipe, pack, unpack};
use crate::common::{
    Batches, OnFailure, Piece, ROW_GROUP_ROWS, Request, Result, Samples, Source, bytes_of, cast, fold_case,
};
use crate::io::{Pin, is_url};
use crate::parquet::{GroupSlice, ParquetFile, Wanted};
use crate::storage::log::Store;

/// The column that tells `UPDATE`, `DELETE` and `MERGE` which row they are looking at.
/// Its capitals keep it apart from users' names, which are case-folded.
pub(crate) const ROW_ID: &str = "ROW ID";

/// Samples serve until about one row in so many has changed.
const SAMPLED_AGAIN: u64 = 16;

#[derive(Debug)]
pub(crate) struct TableSource {
    store: Arc<Store>,
    table: Arc<Table>,
    schema: SchemaRef,
    /// For each part, the only rows to read.
    chosen: Option<HashMap<u32, RoaringBitmap>>,
    _pin: Option<Pin>,
}

impl TableSource {
    pub fn new(store: Arc<Store>, table: Arc<Table>) -> Self {
        Self {
            schema: table.schema(|column| fold_case(&column.name)),
            store,
            table,
            chosen: None,
            _pin: None,
        }
    }

    /// Keeps the files for as long as it is read, which matters if the snapshot is older than the transaction's.
    pub fn within(self, snapshot: &Snapshot) -> Self {
        Self { _pin: snapshot.pin.clone(), ..self }
    }

    pub fn from_recipe(store: Arc<Store>, recipe: &serde_json::Value) -> Result<Self> {
        let (table, has_row_ids) = unpack(recipe)?;
        let source = Self::new(store, Arc::new(table));
        Ok(if has_row_ids { source.with_row_ids() } else { source })
    }

    /// Adds [`ROW_ID`] as the last column.
    pub fn with_row_ids(self) -> Self {
        let mut schema = SchemaBuilder::from(&*self.schema);
        schema.push(Field::new(ROW_ID, DataType::UInt64, false));
        Self { schema: Arc::new(schema.finish()), ..self }
    }

    /// Reads these rows alone, which must be live ones, and passes over the others without decoding them.
    pub fn only(self, ids: &RowIds) -> Self {
        Self { chosen: Some(ids.bitmaps().map(|(part, rows)| (part, rows.clone())).collect()), ..self }
    }

    /// `None` stands for all of them.
    fn chosen_among(&self, part: usize, rows: &Range<u64>) -> Option<Vec<u32>> {
        let chosen = self.chosen.as_ref()?.get(&(part as u32));
        Some(chosen.iter().flat_map(|chosen| chosen.range(rows.start as u32..rows.end as u32)).collect())
    }

    /// Makes the requested columns of rows as they were written, which may have been under an older definition.
    fn assemble(
        &self,
        request: &Request,
        written: &RecordBatch,
        ids: impl Iterator<Item = u64> + Clone,
    ) -> Result<RecordBatch> {
        let array = |(&position, field): (&usize, &FieldRef)| -> Result<ArrayRef> {
            let Some(column) = self.table.columns.get(position) else {
                return Ok(Arc::new(UInt64Array::from_iter_values(ids.clone())));
            };
            match written.column_by_name(&column.stored_as) {
                Some(values) if values.data_type() == field.data_type() => Ok(values.clone()),
                Some(values) => cast(values, field.data_type(), OnFailure::Error),
                None => Ok(new_null_array(field.data_type(), written.num_rows())),
            }
        };
        let arrays = request.columns.iter().zip(request.schema.fields()).map(array);
        request.batch(arrays.collect::<Result<_>>()?, written.num_rows())
    }

    fn read_file(
        self: Arc<Self>,
        data: &Arc<DataFile>,
        piece: Piece,
        request: Arc<Request>,
    ) -> Result<Batches> {
        let mut file = open_data_file(&self.store, data, &self.table)?;
        if let Some(scan) = request.scan {
            file = file.with_cache(self.store.columns.clone(), scan);
        }
        let deleted = deletion_vector(&self.store, data)?;
        let slices = file.slices(piece.range, &request);
        Ok(Box::new(slices.into_iter().flat_map(move |slice| {
            let batches = self.clone().read_slice(&file, slice, piece.part, deleted.clone(), &request);
            batches.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
        })))
    }

    fn read_slice(
        self: Arc<Self>,
        file: &ParquetFile,
        slice: GroupSlice,
        part: usize,
        deleted: Arc<RoaringBitmap>,
        request: &Arc<Request>,
    ) -> Result<Batches> {
        let first = slice.rows.start - slice.skipped;
        let stand_ins =
            StandIns::find(file, slice.group, (slice.rows.end - slice.rows.start) as usize, request);
        let wanted = self.wanted_in(file, &slice, part, &deleted, (request, &stand_ins));
        let request = stand_ins.rest()?;
        let mut done = 0;
        Ok(Box::new(file.read(slice.group, wanted.clone(), &request.columns)?.map(move |batch| {
            let batch = batch?;
            let start = done;
            done += batch.num_rows();
            if let Wanted::Some(rows) = &wanted {
                let ids = rows[start..done].iter().map(|&row| row_id(part, first + u64::from(row)));
                return stand_ins.complete(self.assemble(&request, &batch, ids)?);
            }
            let rows = slice.rows.start + start as u64..slice.rows.start + done as u64;
            let batch = self.assemble(&request, &batch, row_id(part, rows.start)..row_id(part, rows.end))?;
            stand_ins.complete(match live_rows(&deleted, rows) {
                Some(live) => filter_record_batch(&batch, &live)?,
                None => batch,
            })
        })))
    }

    /// If it lists rows, none of them is deleted.
    fn wanted_in(
        &self,
        file: &ParquetFile,
        slice: &GroupSlice,
        part: usize,
        deleted: &RoaringBitmap,
        (request, stand_ins): (&Request, &StandIns),
    ) -> Wanted {
        let first = (slice.rows.start - slice.skipped) as u32;
        if let Some(chosen) = self.chosen_among(part, &slice.rows) {
            return chosen.iter().map(|row| row - first).collect::<Vec<_>>().into();
        }
        let assemble = |request: &Request, written: &RecordBatch| self.assemble(request, written, 0..0);
        let rows = slice.rows.start as u32..slice.rows.end as u32;
        let all = match 8 * deleted.range_cardinality(rows.clone()) > 7 * rows.len() as u64 {
            true => {
                let mut live = RoaringBitmap::new();
                live.insert_range(rows);
                (live - deleted).iter().map(|row| row - first).collect::<Vec<_>>().into()
            }
            false => Wanted::All(slice.skipped as usize..(rows.end - first) as usize),
        };
        let sift = Sift { file, group: slice.group, assemble: &assemble, stand_ins };
        let mut wanted = sift.narrow(all, request, self.table.columns.len());
        if let (Wanted::Some(rows), false) = (&mut wanted, deleted.is_empty()) {
            Arc::make_mut(rows).retain(|row| !deleted.contains(first + row));
        }
        wanted
    }

    fn read_memory(
        &self,
        batch: &RecordBatch,
        Piece { part, range }: Piece,
        request: &Request,
    ) -> Result<RecordBatch> {
        let rows = batch.slice(range.start as usize, (range.end - range.start) as usize);
        let rows = self.assemble(request, &rows, row_id(part, range.start)..row_id(part, range.end))?;
        match self.chosen_among(part, &range) {
            Some(chosen) => {
                let positions =
                    UInt32Array::from_iter_values(chosen.iter().map(|row| row - range.start as u32));
                request.batch(take_arrays(rows.columns(), &positions, None)?, chosen.len())
            }
            None => Ok(rows),
        }
    }
}

impl Source for TableSource {
    fn name(&self) -> String {
        format!("table {}", self.table.name)
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        let chosen = self.chosen.as_ref().map(|chosen| chosen.values().map(RoaringBitmap::len).sum());
        Precision::Exact(chosen.unwrap_or_else(|| self.table.live_rows()) as usize)
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.table.parts.iter().map(Part::rows).collect()
    }

    fn least_share(&self) -> u64 {
        ROW_GROUP_ROWS as u64
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        match self.table.parts[piece.part].clone() {
            Part::Parquet(data) => self.read_file(&data, piece, request),
            Part::Memory(batch, _) => Ok(Box::new([self.read_memory(&batch, piece, &request)].into_iter())),
            Part::Spilled(rows) => {
                Ok(Box::new([self.read_memory(&rows.read()?, piece, &request)].into_iter()))
            }
        }
    }

    /// The largest part stands for all. If it cannot be read, the scan will say why.
    fn row_bytes(&self, columns: &[usize]) -> usize {
        let of_batch = |batch: &RecordBatch| {
            let own =
                columns.iter().filter_map(|&at| batch.column_by_name(&self.table.columns.get(at)?.stored_as));
            bytes_of(&own.cloned().collect::<Vec<_>>()) / batch.num_rows().max(1)
        };
        match self.table.parts.iter().max_by_key(|part| part.rows()) {
            Some(Part::Parquet(data)) => {
                open_data_file(&self.store, data, &self.table).map_or(0, |file| file.row_bytes(columns))
            }
            Some(Part::Memory(batch, _)) => of_batch(batch),
            Some(Part::Spilled(rows)) => rows.read().map_or(0, |batch| of_batch(&batch)),
            None => 0,
        }
    }

    fn is_distant(&self) -> bool {
        is_url(self.store.root())
    }

    /// Parts in memory have no stored form.
    fn recipe(&self) -> Option<Recipe> {
        let rows = Table { parts: self.table.parts.clone(), ..self.table.bare() };
        let has_row_ids = self.schema.fields().len() > rows.columns.len();
        self.chosen.is_none().then(|| pack((rows, has_row_ids)).map(Recipe::Table))?
    }

    fn samples(&self) -> Option<Arc<Samples>> {
        if self.chosen.is_some() {
            return None;
        }
        let mut files = Vec::new();
        for part in &self.table.parts {
            let Part::Parquet(data) = part else { return Some(Arc::default()) };
            files.push((
                Reverse(part.rows()),
                &data.file.name,
                part.deleted_rows() * SAMPLED_AGAIN / part.rows().max(1),
            ));
        }
        files.sort_unstable();
        let mut state = XxHash3_64::new();
        let all: u64 = self.part_sizes().iter().sum();
        let mut rest = all;
        for file @ (Reverse(rows), ..) in files {
            if rest * SAMPLED_AGAIN > all {
                file.hash(&mut state);
            }
            rest -= rows;
        }
        self.table.columns.iter().for_each(|column| column.stored_as.hash(&mut state));
        self.schema.hash(&mut state);
        self.store.samples.get_or_load(&format!("{:x}", state.finish()), || Ok(Arc::default())).ok()
    }
}
