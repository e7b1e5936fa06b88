//! Parts one partition's good rows from its bad ones.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringViewArray, TimestampMicrosecondArray,
    UInt32Array, new_null_array,
};
use datafusion::arrow::compute::{filter, take_arrays};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::arrow::json::WriterBuilder;
use datafusion::arrow::json::writer::LineDelimited;

use super::earlier::identities;
use super::faults::Faults;
use crate::bind::{Destination, REJECT_COLUMNS, Rejects};
use crate::catalog::Column;
use crate::common::{Error, OnFailure, Result, cast, fold_case};
use crate::execute::context::Context;
use crate::formats::{Note, errors_as_json};
use crate::storage::TableWriter;

pub(crate) struct RejectFilter {
    pub(super) rejects: Arc<Rejects>,
    /// The identities of the rows that the table has already.
    earlier: Arc<HashSet<u64>>,
    pub(super) writer: Option<TableWriter>,
    pub(super) rejected: u64,
    /// Describes the first of them.
    pub(super) first: Option<String>,
    /// Those of them that an earlier run has written already.
    pub(super) repeated: u64,
}

impl RejectFilter {
    pub fn new(rejects: &Arc<Rejects>, context: &Context) -> Self {
        let writer = rejects.destination.as_ref().map(|Destination { persistence, table, .. }| {
            let writer = context.writer(*persistence, table.clone());
            if rejects.is_preview { writer.only_checking() } else { writer }
        });
        Self {
            rejects: rejects.clone(),
            earlier: Arc::default(),
            writer,
            rejected: 0,
            first: None,
            repeated: 0,
        }
    }

    /// For a load that changes nothing when it is run again.
    pub fn except(self, earlier: Arc<HashSet<u64>>) -> Self {
        Self { earlier, ..self }
    }

    /// Writes the rows that have errors or `faults`, and tells which are good. The batch ends with [`Rejects::notes_of`].
    pub fn split_off_bad_rows(
        &mut self,
        batch: &RecordBatch,
        Faults(faults): Faults,
    ) -> Result<BooleanArray> {
        let width = self.rejects.source_names.len();
        let notes = &batch.columns()[batch.num_columns() - width - Note::ALL.len()..];
        let errors = &notes[width + Note::Errors as usize];
        let mut is_good: Vec<_> = (0..batch.num_rows()).map(|row| errors.is_null(row)).collect();
        faults.keys().for_each(|&row| is_good[row] = false);
        let bad = UInt32Array::from_iter_values(
            (0..).zip(&is_good).filter(|(_, good)| !**good).map(|(row, _)| row),
        );
        if !bad.is_empty() {
            let errors = cast(errors, &DataType::Utf8View, OnFailure::Error)?;
            let describe =
                |&row: &u32| match faults.get(&(row as usize)).filter(|_| errors.is_null(row as usize)) {
                    Some(faults) => {
                        errors_as_json(faults.iter().map(|(name, message)| (Some(&**name), &**message)))
                    }
                    None => errors.as_string_view().value(row as usize).into(),
                };
            let errors = StringViewArray::from_iter_values(bad.values().iter().map(describe));
            self.reject(&take_arrays(notes, &bad, None)?, errors)?;
        }
        Ok(is_good.into())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.writer.iter_mut().try_for_each(TableWriter::close_file)
    }

    fn reject(&mut self, notes: &[ArrayRef], errors: StringViewArray) -> Result<()> {
        let Rejects { destination, target, source_names, time, .. } = &*self.rejects;
        let rows = errors.len();
        let (values, notes) = notes.split_at(source_names.len());
        let files = &notes[Note::File as usize];
        let lines = &notes[Note::Line as usize];
        let raw = match &notes[Note::Raw as usize] {
            texts if texts.logical_null_count() == 0 => cast(texts, &DataType::Utf8View, OnFailure::Error)?,
            _ => as_json(source_names, values)?,
        };
        let row: String = raw.as_string_view().value(0).chars().take(300).collect();
        let at_its_place =
            |message: String| match (files.as_string_view_opt(), lines.as_primitive_opt::<Int64Type>()) {
                (Some(files), Some(lines)) if files.is_valid(0) => {
                    Error::input(files.value(0), lines.value(0) as u64, None, message)
                }
                _ => Error::data(message),
            };
        let (Some(writer), Some(destination)) = (&mut self.writer, destination) else {
            let why = errors.value(0);
            return Err(at_its_place(format!(
                "the row {row} cannot go into {target}: {why}; a table of rejects would take it"
            )));
        };
        self.first
            .get_or_insert_with(|| at_its_place(format!("{row}, with {}", errors.value(0))).to_string());
        let hashes = identities(&[files.clone(), lines.clone(), raw.clone()])?;
        let is_new: BooleanArray = hashes.iter().map(|hash| Some(!self.earlier.contains(hash))).collect();
        let known: [ArrayRef; REJECT_COLUMNS.len()] = [
            files.clone(),
            lines.clone(),
            raw,
            Arc::new(errors),
            Arc::new(StringViewArray::from_iter_values(std::iter::repeat_n(target, rows))),
            Arc::new(TimestampMicrosecondArray::from_value(*time, rows)),
        ];
        let fill = |column: &Column| match REJECT_COLUMNS
            .iter()
            .position(|(name, _)| *name == fold_case(&column.name))
        {
            Some(position) => known[position].clone(),
            None => new_null_array(&DataType::Null, rows),
        };
        self.rejected += rows as u64;
        self.repeated += is_new.false_count() as u64;
        let columns = destination.table.columns.iter().map(|column| filter(&fill(column), &is_new));
        writer.write(&columns.collect::<Result<Vec<_>, _>>()?)
    }
}

fn as_json(names: &[String], columns: &[ArrayRef]) -> Result<ArrayRef> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(&RecordBatch::try_from_iter(names.iter().zip(columns.iter().cloned()))?)?;
    Ok(Arc::new(StringViewArray::from_iter_values(String::from_utf8_lossy(&writer.into_inner()).lines())))
}
