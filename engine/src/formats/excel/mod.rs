//! `read_xlsx`. A worksheet is written out as delimited text with a line for each row, which `csv` then reads. So titles, headers,
//! types and bad rows follow one set of rules.
//!
//! `sheet` collects the cells within the `area`, `values` spells each, and `grid` makes the text.

mod area;
mod grid;
mod sheet;
mod values;

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};
use datafusion::common::ScalarValue;

use super::convert::GivenForms;
use super::csv;
use super::findings::Findings;
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::paths::FoundFile;
use super::worksheet::Worksheet;
use crate::common::{Error, Result, fold_case, without_panic};
use area::Area;
use grid::Grid;
use sheet::{Workbook, read_cells, unreadable, width_at_top};

/// Of all sheets that one call reads, as text.
const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_UNPACKED_BYTES: u128 = 4 << 30;
/// Of the format before 2007, and of an encrypted workbook.
const COMPOUND_FILE: &[u8] = &[0xD0, 0xCF, 0x11, 0xE0];

struct Wanted {
    sheet: Option<String>,
    area: Area,
    forms: GivenForms,
    findings: Findings,
}

pub(super) fn open(mut options: Options) -> Result<OpenedFiles> {
    let range = options.text("range")?;
    let area = range.as_deref().map(Area::parse).transpose().map_err(|problem| options.error(problem))?;
    let wanted = Wanted {
        sheet: options.text("sheet")?,
        area: area.unwrap_or(Area::ALL),
        forms: GivenForms::of_dates(&mut options.clone())?,
        findings: options.findings.clone(),
    };
    if let Some(above) = wanted.area.rows_above {
        options.set_default("skip", ScalarValue::from(above));
    }
    let mut room = MAX_TEXT_BYTES;
    for file in &mut options.files {
        let sheet = without_panic(|| Ok::<_, Error>(wanted.read(file, room)));
        let sheet = sheet.map_err(|_| unreadable(&file.path, "it is damaged"))??;
        room -= sheet.text.len();
        file.size = sheet.text.len() as u64;
        file.worksheet = Some(Arc::new(sheet));
    }
    csv::open(options)
}

impl Wanted {
    fn read(&self, file: &FoundFile, room: usize) -> Result<Worksheet> {
        let path = &file.path;
        let content = file.fs.read(Path::new(path)).map_err(|cause| Error::io("read", path, cause))?;
        if content.starts_with(COMPOUND_FILE) {
            return Err(unreadable(
                path,
                "it has a password or the older format .xls; save it as a plain .xlsx",
            ));
        }
        let archive = zip::ZipArchive::new(Cursor::new(&content)).map_err(|cause| unreadable(path, cause))?;
        if archive.decompressed_size().is_some_and(|bytes| bytes > MAX_UNPACKED_BYTES) {
            return Err(unreadable(
                path,
                format!("it unpacks to more than {} GiB", MAX_UNPACKED_BYTES >> 30),
            ));
        }
        let mut book = Xlsx::new(Cursor::new(content)).map_err(|cause| unreadable(path, cause))?;
        let name = self.choose_sheet(&mut book, path)?;
        let mut grid = Grid::new(path, room);
        read_cells(&mut book, &name, &self.area, &self.forms, &mut grid)?;
        if let Some(merged) = &grid.first_filled_down {
            self.findings.notice(format!(
                "{path}: the value of merged cells, such as {merged}, is given to each of their rows"
            ));
        }
        grid.into_worksheet(book.has_1904_epoch())
    }

    fn choose_sheet(&self, book: &mut Workbook, path: &str) -> Result<String> {
        let sheets: Vec<_> =
            book.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet).cloned().collect();
        if let Some(wanted) = &self.sheet {
            let found = sheets.iter().find(|sheet| fold_case(sheet.name.trim()) == fold_case(wanted.trim()));
            let exact = sheets.iter().find(|sheet| sheet.name == *wanted);
            return exact.or(found).map(|sheet| sheet.name.clone()).ok_or_else(|| {
                let names: Vec<_> = sheets.iter().map(|sheet| &*sheet.name).collect();
                Error::data(format!("{path} has no sheet {wanted}; its sheets are {}", names.join(", ")))
            });
        }
        let mut filled = Vec::new();
        for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
            let width = width_at_top(book, &sheet.name).map_err(|cause| unreadable(path, cause))?;
            filled.extend((width > 0).then_some((sheet.name, width)));
        }
        let Some(((first, width), others)) = filled.split_first() else {
            return Err(Error::data(format!("{path} has no visible sheet with a value")));
        };
        if let Some((wider, _)) = others.iter().find(|(_, other)| *width == 1 && *other > 1) {
            return Err(Error::data(format!(
                "{path}: the first sheet has one column, and may be only notes; give sheet => '{first}' or sheet => '{wider}'"
            )));
        } else if !others.is_empty() {
            let names: Vec<_> = others.iter().map(|(name, _)| &**name).collect();
            self.findings.notice(format!(
                "{path}: the sheet {first} is read; the option sheet picks {}",
                names.join(" or ")
            ));
        }
        Ok(first.clone())
    }
}
