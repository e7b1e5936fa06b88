//! `read_fixed_width`: one record to a line, with each field at fixed character positions.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;

use super::columns::FileColumn;
use super::convert::Converter;
use super::file_source::Format;
use super::options::Options;
use super::records::{Fault, Records, Span, quote};
use super::text::{Block, Blocks, GARBLED, Taken, TextFile, Unmarked, lines};
use crate::common::{BATCH_ROWS, Request, Result, fold_case};

#[derive(Debug)]
pub(super) struct FixedWidth {
    converter: Converter,
    encoding: Unmarked,
    /// Character positions from 0, one range for each column.
    positions: Vec<Range<usize>>,
    skip: usize,
    keeps_leading_spaces: bool,
    /// Only spaces may follow so many characters.
    record_length: Option<usize>,
    /// The column that holds the record type, and the type to read.
    record_type: Option<(usize, String)>,
}

pub(super) struct Cursor {
    path: String,
    blocks: Blocks,
    end: u64,
    records: Records,
}

impl Format for FixedWidth {
    const COLUMNS_EXAMPLE: &str = "id INT POSITION(1:6), name VARCHAR POSITION(7:26)";
    const LEAST_SHARE: u64 = 512 * 1024;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        let positions = converter.columns.iter().map(positions).collect::<Result<_>>();
        let record_type = match (options.text("type_column")?, options.text("type_value")?) {
            (None, None) => None,
            (Some(name), Some(value)) => {
                let column =
                    converter.columns.iter().position(|column| fold_case(&column.name) == fold_case(&name));
                Some((
                    column.ok_or_else(|| options.error(format!("type_column {name} is not declared")))?,
                    value,
                ))
            }
            _ => return Err(options.error("the options type_column and type_value go together")),
        };
        Ok(Self {
            positions: positions.map_err(|error| options.error(error))?,
            skip: options.count("skip")?.unwrap_or(0),
            keeps_leading_spaces: options.flag("keep_leading_spaces")?.unwrap_or(false),
            record_length: options.count("record_length")?,
            record_type,
            encoding: Unmarked::Guessed.or_option(options)?,
            converter,
        })
    }

    fn converter(&self) -> &Converter {
        &self.converter
    }

    fn encoding(&self) -> Unmarked {
        self.encoding
    }

    fn bytes_per_row(&self) -> u64 {
        self.positions.iter().map(|range| range.start as u64).max().unwrap_or(0).saturating_add(10)
    }

    fn open(&self, file: &Arc<TextFile>, range: Range<u64>) -> Result<Cursor> {
        let mut blocks = Blocks::open(file, self.converter.keeps_bad_rows)?;
        blocks.skip_lines(self.skip)?;
        blocks.skip_to(range.start, |block| Ok(block.take_lines()))?;
        Ok(Cursor { path: file.path.clone(), blocks, end: range.end, records: Records::default() })
    }

    fn next_batch(&self, cursor: &mut Cursor, request: &Request) -> Result<Option<RecordBatch>> {
        let Cursor { path, blocks, end, records } = cursor;
        blocks.next(*end, |block| {
            let taken = self.split(block, records);
            Ok((taken, self.converter.convert(&self.converter.fields(path, block.text, records), request)?))
        })
    }
}

impl FixedWidth {
    fn split(&self, block: &Block, records: &mut Records) -> Taken {
        records.clear();
        let all_ascii = block.text.is_ascii();
        let mut taken = Taken::default();
        for line in lines(block.text).take_while(|line| line.start < block.limit) {
            let number = block.first_line + taken.lines;
            taken = Taken { bytes: line.next, lines: taken.lines + 1 };
            let text = &block.text[line.start..line.end];
            let ascii = all_ascii || text.is_ascii();
            let field = |positions: &Range<usize>| {
                let bytes = trimmed(text, byte_range(text, ascii, positions), self.keeps_leading_spaces);
                Span::new(line.start + bytes.start, line.start + bytes.end)
            };
            if text.trim_ascii_start().is_empty() || self.is_other_type(|at| &block.text[field(at).range()]) {
                continue;
            }
            let extra =
                self.record_length.map(|length| (length, &block.text[field(&(length..usize::MAX)).range()]));
            let fault = match extra.filter(|(_, extra)| !extra.is_empty()) {
                _ if block.is_garbled(&(line.start..line.end)) => Some(GARBLED.into()),
                Some((length, extra)) => {
                    Some(format!("extra text {} after the record's {length} characters", quote(extra)))
                }
                None => None,
            };
            if let Some(message) = fault {
                records.faults.push(Fault { row: records.len(), line: number, field: None, message });
                records.spans.extend(self.positions.iter().map(|_| Span::default()));
            } else {
                records.spans.extend(self.positions.iter().map(field));
            }
            if self.converter.keeps_bad_rows {
                records.raw.push(Span::new(line.start, line.end));
            }
            records.lines.push(number);
            if records.len() == BATCH_ROWS {
                break;
            }
        }
        taken
    }

    /// A type that the column's `ENUM` lacks is not passed over, so that converting it reports its line.
    fn is_other_type<'a>(&self, field: impl Fn(&Range<usize>) -> &'a str) -> bool {
        let Some((column, wanted)) = &self.record_type else { return false };
        let found = field(&self.positions[*column]);
        let known = &self.converter.columns[*column].allowed;
        found != wanted && known.as_ref().is_none_or(|known| known.iter().any(|kind| kind == found))
    }
}

/// Reads `POSITION(first:last)`, which counts from 1 and includes both ends. `last` may be left out.
fn positions(column: &FileColumn) -> Result<Range<usize>> {
    let parse = || {
        let place = column.place_after(&["POSITION", "("])?;
        let (first, last) = place.strip_suffix(')')?.split_once(':')?;
        let start = first.parse::<usize>().ok()?.checked_sub(1)?;
        let end = if last.is_empty() { usize::MAX } else { last.parse().ok()? };
        (start < end).then_some(start..end)
    };
    parse().ok_or_else(|| column.error("expected POSITION(first:last), counted from 1"))
}

/// The bytes of some characters, as far as the line has them.
#[inline]
fn byte_range(line: &str, ascii: bool, characters: &Range<usize>) -> Range<usize> {
    let offset = |character: usize| match ascii {
        true => character.min(line.len()),
        false => line.char_indices().nth(character).map_or(line.len(), |(offset, _)| offset),
    };
    offset(characters.start)..offset(characters.end)
}

#[inline]
fn trimmed(line: &str, range: Range<usize>, keeps_start: bool) -> Range<usize> {
    let bytes = &line.as_bytes()[range.clone()];
    let Some(last) = bytes.iter().rposition(|&byte| byte != b' ') else { return range.start..range.start };
    range.start + bytes.iter().take_while(|&&byte| !keeps_start && byte == b' ').count()
        ..range.start + last + 1
}
