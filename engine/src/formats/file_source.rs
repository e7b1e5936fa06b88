//! A list of input files in one format, as a source of rows.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;

use super::convert::Converter;
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::recipe::{FilesRecipe, Reading};
use super::tallying::TallySource;
use super::text::{TextFile, Unmarked, without_compression};
use crate::common::portable::Recipe;
use crate::common::{BATCH_BYTES, Batches, Piece, Request, Result, Source};

pub(super) trait Format: Debug + Send + Sync + Sized + 'static {
    /// A value for the `columns` option, to show when it is missing.
    const COLUMNS_EXAMPLE: &str;
    /// The least number of bytes that is worth a thread of its own.
    const LEAST_SHARE: u64;
    /// Of the largest file.
    const MOST_SHARES: u64 = u64::MAX;
    const READING: Reading;
    /// Whether a row is a line, as a rule.
    const HAS_LINES: bool = true;

    /// How far the reading of one range has come.
    type Cursor: Send;

    fn new(options: &mut Options, converter: Converter) -> Result<Self>;

    fn converter(&self) -> &Converter;

    fn encoding(&self) -> Unmarked;

    /// A guess, for choosing the sides of a join.
    fn bytes_per_row(&self) -> u64;

    /// Finds what the user must be told of a file, before any row is read.
    fn look_into(&self, _file: &Arc<TextFile>) -> Result<()> {
        Ok(())
    }

    /// What it knows of the files beyond its options, for a process that will read them in its place.
    fn detected(&self, _files: &[Arc<TextFile>]) -> Option<serde_json::Value> {
        Some(serde_json::Value::Null)
    }

    /// Within which a record goes on past the end of a line.
    fn quote(&self, _file: &Arc<TextFile>) -> Result<Option<u8>> {
        Ok(None)
    }

    /// Starts at the first record that begins within `range`.
    fn open(&self, file: &Arc<TextFile>, range: Range<u64>) -> Result<Self::Cursor>;

    fn next_batch(&self, cursor: &mut Self::Cursor, request: &Request) -> Result<Option<RecordBatch>>;
}

#[derive(Debug)]
pub(super) struct FileSource<F> {
    /// As they were given.
    options: Options,
    format: F,
    files: Vec<Arc<TextFile>>,
}

impl<F: Format> FileSource<F> {
    pub fn open(options: Options) -> Result<OpenedFiles> {
        Self::open_as(options, |format| format)
    }

    pub fn open_as(mut options: Options, complete: impl FnOnce(F) -> F) -> Result<OpenedFiles> {
        let given = options.clone();
        let converter = Converter::new(&mut options, F::COLUMNS_EXAMPLE)?;
        let column_names = converter.column_names();
        let format = complete(F::new(&mut options, converter)?);
        let files = TextFile::all(&options, format.encoding())?;
        options.finish()?;
        files.iter().try_for_each(|file| format.look_into(file))?;
        let source: Arc<dyn Source> = match given.gives_tallies {
            true => Arc::new(TallySource { files, quote: Box::new(move |file| format.quote(file)) }),
            false => Arc::new(Self { options: given, format, files }),
        };
        Ok(OpenedFiles { source, column_names })
    }
}

impl<F: Format> Source for FileSource<F> {
    fn name(&self) -> String {
        match &self.files[..] {
            [only] => format!("{}({})", self.options.function(), only.path),
            files => format!("{}({} files)", self.options.function(), files.len()),
        }
    }

    fn schema(&self) -> SchemaRef {
        self.format.converter().schema()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Inexact((self.part_sizes().iter().sum::<u64>() / self.format.bytes_per_row()) as usize + 1)
    }

    /// Of all columns, by the start of the largest file. Small files fit one batch, unless they are compressed.
    fn row_bytes(&self, _columns: &[usize]) -> usize {
        let largest = self.files.iter().max_by_key(|file| file.size);
        let are_large = self.part_sizes().iter().sum::<u64>() > BATCH_BYTES as u64;
        let matters = |file: &&Arc<TextFile>| are_large || without_compression(&file.path) != file.path;
        largest.filter(|file| F::HAS_LINES && matters(file)).map_or(0, TextFile::line_bytes)
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.files.iter().map(|file| file.size).collect()
    }

    fn least_share(&self) -> u64 {
        F::LEAST_SHARE.max(self.files.iter().map(|file| file.size / F::MOST_SHARES).max().unwrap_or(0))
    }

    fn recipe(&self) -> Option<Recipe> {
        FilesRecipe::of(F::READING, &self.options, self.format.detected(&self.files)?)
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let file = &self.files[piece.part];
        let Range { start, mut end } = piece.range;
        let is_shared = start > 0 || end < file.size;
        if is_shared && !file.open()?.is_plain() {
            // The first piece reads it all.
            if start > 0 {
                return Ok(Box::new(std::iter::empty()));
            }
            end = u64::MAX;
        } else if end == file.size {
            // The last piece reads to the real end, so that its checks of the end are always made.
            end = u64::MAX;
        }
        let mut cursor = Some(self.format.open(file, start..end)?);
        Ok(Box::new(std::iter::from_fn(move || {
            let next = self.format.next_batch(cursor.as_mut()?, &request).transpose();
            if !matches!(next, Some(Ok(_))) {
                cursor = None;
            }
            next
        })))
    }
}
