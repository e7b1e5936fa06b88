//! Columns whose values are in the names of folders, as in Hive's `sales/shop=north/0.parquet`.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::array::{ArrayRef, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::common::stats::Precision;

use super::cells::Texts;
use super::columns::FileColumn;
use super::notes::Note;
use super::options::Options;
use super::paths::FoundFile;
use super::recipe::FilesRecipe;
use super::values::{Mark, Seen};
use crate::common::portable::{Blob, Recipe, garbled, pack, unpack};
use crate::common::{Batches, ColumnType, Error, Piece, Request, Result, Source, fold_case};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// A column, and its value for each file.
pub(super) struct Partition {
    pub name: String,
    values: ArrayRef,
}

pub(super) fn names_of(files: &[FoundFile]) -> Vec<String> {
    let mut names = Vec::<String>::new();
    for (name, _) in files.iter().flat_map(|file| &file.partitions) {
        if names.iter().all(|known| fold_case(known) != fold_case(name)) {
            names.push(name.clone());
        }
    }
    names
}

impl Partition {
    /// `position` is among all the reader's columns.
    pub fn read(name: String, position: usize, options: &Options) -> Result<Self> {
        Ok(Self { values: values_of(&name, position, options)?, name })
    }
}

fn values_of(name: &str, position: usize, options: &Options) -> Result<ArrayRef> {
    let value = |file: &FoundFile| {
        let own =
            file.partitions.iter().find(|(own, value)| fold_case(own) == fold_case(name) && value != NULL);
        own.map(|(_, value)| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned())
    };
    let mut texts = Texts::default();
    let mut seen = Seen::default();
    for (position, value) in options.files.iter().map(value).enumerate() {
        seen = value.iter().fold(seen, |seen, value| seen.with(value));
        texts.push(value.as_deref(), position);
    }
    let detected = seen.column_type().to_arrow();
    let kind = options
        .targets
        .find(position, name)
        .map_or(Ok(detected.clone()), |target| target.settle(&detected, seen.is_respelt()))?;
    options.findings.note_guess(name, seen.is_respelt());
    let mut faults = Vec::new();
    let values = texts.convert(
        &FileColumn::new(name, &ColumnType::from_arrow(&kind)?),
        &Mark::Point,
        None,
        &mut faults,
    );
    match faults.first() {
        Some(fault) => {
            Err(Error::data(format!("{}, folder {name}: {}", options.files[fault.row].path, fault.message)))
        }
        None => Ok(values),
    }
}

/// The files' own columns, then the partitions', and then the notes.
#[derive(Debug)]
pub(super) struct Partitioned {
    files: Arc<dyn Source>,
    own_width: usize,
    values: Vec<ArrayRef>,
    schema: SchemaRef,
}

impl Partitioned {
    pub fn new(files: Arc<dyn Source>, partitions: &[Partition]) -> Self {
        let mut fields = files.schema().fields().to_vec();
        let own_width = fields.iter().take_while(|field| !Note::is_name(field.name())).count();
        let field =
            |it: &Partition| Arc::new(Field::new(fold_case(&it.name), it.values.data_type().clone(), true));
        fields.splice(own_width..own_width, partitions.iter().map(field));
        let values = partitions.iter().map(|partition| partition.values.clone()).collect();
        Self { files, own_width, values, schema: Arc::new(Schema::new(fields)) }
    }

    pub fn from_recipe(files: Arc<dyn Source>, values: &Blob) -> Result<Self> {
        let batch = values.rows()?.pop().ok_or_else(|| garbled("no partitions"))?;
        let partition = |(field, values): (&FieldRef, &ArrayRef)| Partition {
            name: field.name().clone(),
            values: values.clone(),
        };
        Ok(Self::new(
            files,
            &batch.schema_ref().fields().iter().zip(batch.columns()).map(partition).collect::<Vec<_>>(),
        ))
    }

    fn in_files(&self, columns: &[usize]) -> Vec<usize> {
        let own = columns.iter().filter(|&&column| self.partition_at(column).is_none());
        own.map(|&at| if at < self.own_width { at } else { at - self.values.len() }).collect()
    }

    fn partition_at(&self, column: usize) -> Option<&ArrayRef> {
        self.values.get(column.checked_sub(self.own_width)?)
    }
}

impl Source for Partitioned {
    fn name(&self) -> String {
        self.files.name()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        self.files.rows()
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.files.part_sizes()
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        self.files.row_bytes(&self.in_files(columns))
    }

    fn least_share(&self) -> u64 {
        self.files.least_share()
    }

    fn recipe(&self) -> Option<Recipe> {
        let Recipe::Files(files) = self.files.recipe()? else { return None };
        let names = self.schema.fields()[self.own_width..].iter().map(|field| field.name());
        let values = RecordBatch::try_from_iter(names.zip(self.values.clone())).ok()?;
        let mut recipe: FilesRecipe = unpack(&files).ok()?;
        recipe.partitions = Some(Blob::of_rows(&values.schema(), &[values]).ok()?);
        pack(recipe).map(Recipe::Files)
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let in_files = self.in_files(&request.columns);
        let file = piece.part as u32;
        let batches =
            self.files.clone().read(piece, Arc::new(Request::new(&*self.files, Some(&in_files))?))?;
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch?;
            let mut own = batch.columns().iter().cloned();
            let mut arrays = Vec::new();
            for &column in &request.columns {
                match self.partition_at(column) {
                    Some(values) => {
                        arrays.push(take(values, &UInt32Array::from_value(file, batch.num_rows()), None)?)
                    }
                    None => arrays.extend(own.next()),
                }
            }
            request.batch(arrays, batch.num_rows())
        })))
    }
}
