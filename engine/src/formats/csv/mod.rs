//! `read_csv`. Each file gets a [`layout`] of its own, by which its [`rows`] are cut into fields.
//!
//! The layout comes from the options in `dialect`, and then from a `sample` of the first records: the `delimiter`, the `titles`
//! and the `start` of the table. Where the sample allows two readings, a `doubt` names the option that settles it.
//! Types come from all rows, in `detect`, so that a late value cannot surprise.

mod delimiter;
mod detect;
mod dialect;
mod doubt;
mod expected;
mod header;
mod layout;
mod lost_formats;
mod readings;
mod regular;
mod rows;
mod sample;
mod shapes;
mod sniff;
mod specials;
mod split;
mod start;
mod survey;
mod titles;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use encoding_rs::UTF_8;
use parking_lot::Mutex;

use super::cells::Fields;
use super::convert::Converter;
use super::file_source::{FileSource, Format};
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::recipe::Reading;
use super::text::{TextFile, Unmarked};
use super::values::{Marking, Order};
use crate::common::portable::{pack, unpack};
use crate::common::{Error, Request, Result};
use detect::{Detected, detect};
use dialect::Dialect;
use expected::Expected;
use header::match_columns;
use rows::{Footer, Rows, Sheet};
pub(super) use sniff::sniff_files;
use survey::Survey;

#[derive(Debug)]
struct Delimited {
    converter: Converter,
    dialect: Arc<Dialect>,
    /// `None` if the columns were detected.
    expected: Option<Expected>,
    /// By path, so that the threads that share a file look into it once.
    sheets: Mutex<HashMap<String, Arc<Sheet>>>,
    /// What another process has detected.
    notations: HashMap<String, Notation>,
}

struct Cursor {
    sheet: Arc<Sheet>,
    rows: Rows,
    /// The field of each column.
    order: Vec<Option<usize>>,
}

pub(super) fn open(mut options: Options) -> Result<OpenedFiles> {
    if options.declared.is_some() || options.has("columns") {
        return FileSource::<Delimited>::open(options);
    }
    let Detected { columns, sheets } = detect(&mut options)?;
    options.declared = Some(columns);
    let sheets = Mutex::new(sheets.into_iter().map(|sheet| (sheet.file.path.clone(), sheet)).collect());
    FileSource::open_as(options, |format| Delimited { expected: None, sheets, ..format })
}

/// How a file writes numbers and dates, as far as detection has looked, and where its rows end. The order is in a list of one if
/// it has been looked for, since JSON has but one null.
type Notation = (Option<Marking>, Vec<Option<Order>>, Option<Footer>);

pub(super) fn reopen(options: Options, detected: &serde_json::Value) -> Result<OpenedFiles> {
    let (has_given_columns, notations): (bool, Vec<Notation>) = unpack(detected)?;
    let notations = options.files.iter().map(|file| file.path.clone()).zip(notations).collect();
    FileSource::open_as(options, |format: Delimited| Delimited {
        expected: format.expected.filter(|_| has_given_columns),
        notations,
        ..format
    })
}

/// The name of such a file is not proof: spreadsheets save what they like under it.
pub(super) fn open_tab_separated(mut options: Options) -> Result<OpenedFiles> {
    let mut start = Vec::new();
    if let Some(Ok(mut text)) = TextFile::all(&options, Unmarked::Given(UTF_8))?.first().map(TextFile::open) {
        // The reader meets any error itself.
        let _ = text.append(&mut start, 1 << 16);
    }
    let mut first_line = start.iter().take_while(|byte| !b"\n\r".contains(byte));
    if start.contains(&b'\t') || !first_line.any(|byte| delimiter::DELIMITERS.contains(byte)) {
        options.set_default("delim", "\t".into());
    }
    open(options)
}

impl Delimited {
    fn sheet(&self, file: &Arc<TextFile>) -> Result<Arc<Sheet>> {
        let known = self.sheets.lock().get(&file.path).cloned();
        let open = || Sheet::open(file, &self.dialect, self.expected.as_ref(), self.converter.keeps_bad_rows);
        let sheet = known.map_or_else(open, Ok)?;
        if let Some((marking, order, footer)) = self.notations.get(&file.path) {
            sheet.footer(*footer)?;
            marking.iter().for_each(|&marking| _ = sheet.marking.set(marking));
            order.iter().for_each(|&order| _ = sheet.order.set(order));
        }
        Ok(self.sheets.lock().entry(file.path.clone()).or_insert(sheet).clone())
    }
}

impl Format for Delimited {
    const COLUMNS_EXAMPLE: &str = "id INT, name VARCHAR";
    const LEAST_SHARE: u64 = 512 * 1024;
    const READING: Reading = Reading::Csv;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        if let Some(column) = converter.columns.iter().find(|column| !column.place.is_empty()) {
            return Err(options.error(column.error(format!("unexpected {}", column.place.join(" ")))));
        }
        let expected = Some(Expected::new(&converter.columns, options.declared.is_some()));
        Ok(Self {
            converter,
            dialect: Arc::new(Dialect::new(options)?),
            expected,
            sheets: Mutex::default(),
            notations: HashMap::new(),
        })
    }

    fn converter(&self) -> &Converter {
        &self.converter
    }

    fn encoding(&self) -> Unmarked {
        self.dialect.encoding
    }

    fn bytes_per_row(&self) -> u64 {
        10 * self.converter.columns.len() as u64
    }

    fn look_into(&self, file: &Arc<TextFile>) -> Result<()> {
        if file.must_look_ahead() { self.sheet(file).map(drop) } else { Ok(()) }
    }

    fn detected(&self, files: &[Arc<TextFile>]) -> Option<serde_json::Value> {
        let notation = |file| -> Option<Notation> {
            let sheet = self.sheet(file).ok()?;
            Some((
                sheet.marking.get().copied(),
                sheet.order.get().copied().into_iter().collect(),
                sheet.footer(None).ok()?,
            ))
        };
        // A load with rejects records the names of the fields, which opening a file notes.
        let looks = self.expected.is_none() || self.converter.keeps_bad_rows || self.dialect.footer > Some(0);
        let notations: Vec<_> = files.iter().filter(|_| looks).map(notation).collect::<Option<_>>()?;
        pack((self.expected.is_some(), notations))
    }

    fn quote(&self, file: &Arc<TextFile>) -> Result<Option<u8>> {
        Ok(self.sheet(file)?.layout.syntax.quote)
    }

    fn open(&self, file: &Arc<TextFile>, range: Range<u64>) -> Result<Cursor> {
        let expected = self.expected.as_ref();
        let sheet = self.sheet(file)?;
        let order = match_columns(file, &sheet.layout, &self.converter.columns, expected)?;
        Ok(Cursor { rows: sheet.rows(range)?, sheet, order })
    }

    fn next_batch(
        &self,
        Cursor { sheet, rows, order }: &mut Cursor,
        request: &Request,
    ) -> Result<Option<RecordBatch>> {
        let survey = Survey { sheet, converter: &self.converter, fields: order };
        let batch = rows.next(|text, records| {
            let plain = self.converter.fields(&sheet.file.path, text, records);
            let notation = if self.dialect.detects { Some(&survey as _) } else { plain.notation };
            let fields = Fields {
                order: Some(order),
                quoting: sheet.layout.syntax.quoting(),
                notation,
                worksheet: sheet.file.worksheet.as_deref(),
                ..plain
            };
            self.converter.convert(&fields, request)
        });
        batch.map_err(|error| suggest_header(error, sheet))
    }
}

fn suggest_header(error: Error, Sheet { layout, .. }: &Sheet) -> Error {
    match layout.may_start_with_header
        && error.input_location().is_some_and(|at| at.line == layout.first_data_line)
    {
        true => {
            error.advice("header => true passes over a header of other names, and skip => 1 over a title")
        }
        false => error,
    }
}
