//! How one file is laid out: what the options say, and for the rest what its first records show.

use std::sync::Arc;

use super::delimiter::{DELIMITERS, announced, choose};
use super::dialect::Dialect;
use super::doubt::Doubt;
use super::expected::Expected;
use super::sample::{Cell, Kind, Row, Sample, widths};
use super::shapes::Shapes;
use super::split::Syntax;
use super::start::find_header;
use crate::common::{Error, Result};
use crate::formats::columns::{MAX_COLUMNS, distinct_names};
use crate::formats::lines::lines;
use crate::formats::records::quote;
use crate::formats::text::{Block, Blocks, Taken, TextFile};

#[derive(Debug)]
pub(super) struct Layout {
    pub syntax: Syntax,
    pub quoted_nulls: bool,
    pub header: Option<Header>,
    pub first_data_line: u64,
    /// Distinct. Fields after them must be empty.
    pub names: Vec<String>,
    /// Fields among those that must be empty too, since they have no name and no column to go to.
    pub spacers: Vec<usize>,
    /// The fields in a record: more than the names if each line ends with a delimiter.
    pub width: usize,
    /// Known only where they are needed, to place a short record of a snapshot.
    pub shapes: Option<Shapes>,
    /// The first row was taken for data, though it is all text.
    pub may_start_with_header: bool,
    /// It has no commas between its fields, or dates like `31.01.2024`. Both go with decimal commas as often as not.
    pub may_have_decimal_commas: bool,
}

#[derive(Debug)]
pub(super) struct Header {
    pub line: u64,
    /// As written, but trimmed.
    pub names: Vec<String>,
    /// Its text, if a row like it can only be the header again, as where files were joined.
    pub repeatable: Option<String>,
}

impl Layout {
    pub fn find(
        file: &Arc<TextFile>,
        dialect: &Dialect,
        expected: Option<&Expected>,
        is_lenient: bool,
    ) -> Result<Self> {
        let skip = dialect.skip.unwrap_or(0);
        if let (false, Some(false), Some(delimiter), Some(_)) =
            (dialect.detects, dialect.header, dialect.delimiter, expected)
        {
            let nothing = Sample { delimiter, rows: Vec::new(), width: 1, is_cut_short: false };
            return Ok(Self::of(&nothing, None, skip, dialect, expected));
        }
        let mut blocks = Blocks::open(file, is_lenient)?;
        let first_line = |block: &Block| {
            let line = lines(block.text).next();
            let taken = line.as_ref().map_or(Taken::default(), |line| Taken { bytes: line.next, lines: 1 });
            Ok((taken, line.and_then(|line| announced(&block.text[..line.end]))))
        };
        let announced = blocks.next(u64::MAX, first_line)?.flatten().filter(|_| dialect.detects);
        let skip = skip.max(announced.is_some().into());
        let delimiters = dialect.delimiter.or(announced).map_or(DELIMITERS.to_vec(), |known| vec![known]);

        let mut blocks = Blocks::open(file, is_lenient)?;
        blocks.skip_lines(skip)?;
        let sample = |block: &Block, &delimiter: &u8| {
            Sample::new(block, dialect.syntax(delimiter, dialect.trims.unwrap_or(dialect.detects)))
        };
        let samples = blocks.next(u64::MAX, |block| {
            let samples = delimiters.iter().map(|it| sample(block, it)).collect::<Result<Vec<_>>>()?;
            let needs_more = samples.iter().any(|sample| sample.is_cut_short);
            Ok((if needs_more { Taken::default() } else { block.take_lines() }, samples))
        })?;
        let ask = |Doubt { line, message }| Error::input(&file.path, line, None, message);
        let sample = match samples {
            Some(samples) if samples.len() > 1 => choose(samples, expected).map_err(ask)?,
            Some(mut only) => only.swap_remove(0),
            None => Sample { delimiter: delimiters[0], rows: Vec::new(), width: 1, is_cut_short: false },
        };
        if let Some(wide) = sample.rows.first().filter(|row| row.cells.len().max(sample.width) > MAX_COLUMNS)
        {
            return Err(Error::input(
                &file.path,
                wide.line,
                None,
                format!("there are more than {MAX_COLUMNS} columns"),
            ));
        }
        let header = find_header(&sample, dialect, expected, is_lenient).map_err(ask)?;
        let gives_names = header.or(expected.is_none().then_some(0)).and_then(|at| sample.rows.get(at));
        if let Some(Row { line, fault: Some(fault), .. }) = gives_names {
            return Err(Error::input(&file.path, *line, None, fault));
        }
        tell_of_start(file, &sample.rows, header, dialect, expected);
        Ok(Self::of(&sample, header, skip, dialect, expected))
    }

    fn of(
        sample: &Sample,
        header: Option<usize>,
        skip: usize,
        dialect: &Dialect,
        expected: Option<&Expected>,
    ) -> Self {
        let rows = &sample.rows[header.unwrap_or(0)..];
        let header_rows = header.map_or(0, |_| dialect.header_rows.unwrap_or(1).clamp(1, rows.len()));
        let (head, body) = rows.split_at(header_rows);
        let header = head.first().map(|row| Header {
            line: row.line,
            names: row.cells.iter().map(|cell| cell.text.clone()).collect(),
            repeatable: (dialect.detects && body.iter().any(|row| !row.is_all_text()))
                .then(|| row.text.clone()),
        });
        let mut names = match (&header, expected) {
            (Some(header), _) => distinct_names(&header.names),
            (None, Some(expected)) => expected.names.clone(),
            (None, None) if dialect.pads => {
                distinct_names(&vec![String::new(); widths(body).into_keys().max().unwrap_or(0)])
            }
            (None, None) => distinct_names(&vec![String::new(); usual_width(body, 0)]),
        };
        let least = header.as_ref().map_or(names.len(), |header| {
            header.names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1)
        });
        let usual = usual_width(body, names.len());
        let mut usual_rows = body.iter().filter(|row| row.cells.len() == usual);
        let ends_empty =
            usual_rows.all(|row| (names.len()..usual).all(|field| row.kind(field) == Kind::Empty));
        let width = if dialect.detects && usual >= least && ends_empty { usual } else { names.len() };
        names.truncate(if expected.is_some_and(|it| it.is_all) { least } else { width });
        let is_spacer = |&field: &usize| {
            expected.is_some_and(|it| it.is_all && it.len() < names.len())
                && rows.iter().all(|row| row.kind(field) == Kind::Empty)
        };
        let spacers = (0..names.len()).filter(is_spacer).collect();

        let cells = || rows.iter().flat_map(|row| &row.cells);
        let later_cells =
            || rows.iter().flat_map(|row| row.cells.iter().skip(1)).filter(|cell| !cell.is_empty());
        let is_spaced = later_cells().any(|cell| cell.follows_space)
            && later_cells().all(|cell| cell.follows_space || cell.is_quoted);
        let is_dotted_date = |cell: &Cell| cell.kind == Kind::Moment && cell.text.matches('.').count() > 1;
        // A tool that quotes even numbers has no other way to write NULL.
        let is_all_quoted = |row: &Row| {
            row.cells
                .iter()
                .enumerate()
                .all(|(at, cell)| cell.is_quoted || cell.is_empty() && at + 1 == row.cells.len())
        };
        let quotes_all = rows.iter().all(is_all_quoted) && cells().any(|cell| cell.kind.is_typed());
        Self {
            syntax: dialect.syntax(sample.delimiter, dialect.trims.unwrap_or(dialect.detects && is_spaced)),
            quoted_nulls: dialect.quoted_nulls.unwrap_or(dialect.detects && quotes_all),
            first_data_line: head.last().map_or((skip as u64).saturating_add(1), |row| row.next_line),
            may_start_with_header: dialect.header.is_none()
                && header.is_none()
                && body.first().is_some_and(Row::is_all_text),
            may_have_decimal_commas: sample.delimiter != b',' || cells().any(is_dotted_date),
            header,
            names,
            shapes: (!dialect.keys.is_empty()).then(|| Shapes::of(body, width)),
            spacers,
            width,
        }
    }
}

/// Tells of each line that is no row only by our reading of the file.
fn tell_of_start(
    file: &TextFile,
    rows: &[Row],
    header: Option<usize>,
    dialect: &Dialect,
    expected: Option<&Expected>,
) {
    for title in &rows[..header.unwrap_or(0)] {
        file.notice(format!("line {}, {}, is passed over as a title", title.line, quote(&title.text)));
    }
    let Some((first, below)) = rows[header.unwrap_or(0)..].split_first().filter(|_| dialect.header.is_none())
    else {
        return;
    };
    let is_plain =
        first.is_all_text() && !first.names_typed_column(below) && !first.has_words_above_codes(below);
    let line = first.line;
    let shown = quote(&first.text);
    match (header, expected) {
        (Some(0), None) if is_plain => file.notice(format!(
            "line {line}, {shown}, is taken for the header; header => false reads it as a row"
        )),
        (None, Some(_)) if is_plain => {
            file.notice(format!("line {line}, {shown}, is taken for a row; header => true passes over it"))
        }
        _ => {}
    }
}

/// The number of fields that the most rows have. In a tie `preferred` wins, or else the first row's.
fn usual_width(rows: &[Row], preferred: usize) -> usize {
    let first = rows.first().map(|row| row.cells.len());
    let rank = |&(width, count): &(usize, usize)| (count, width == preferred, Some(width) == first);
    widths(rows).into_iter().max_by_key(rank).map_or(preferred, |(width, _)| width)
}
