//! `read_fixed_width`: one record to a line, with each field at fixed character positions.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;

use super::columns::FileColumn;
use super::convert::Converter;
use super::file_source::Format;
use super::lines::lines;
use super::options::Options;
use super::purpose::Purpose;
use super::recipe::Reading;
use super::records::{Fault, Records, Span, quote};
use super::text::{Block, Blocks, GARBLED, Signs, Taken, TextFile, Unmarked};
use crate::common::{BATCH_ROWS, Request, Result, fold_case};

const SAMPLE_RECORDS: usize = 200;

#[derive(Debug)]
pub(super) struct FixedWidth {
    converter: Converter,
    encoding: Unmarked,
    /// Character positions from 0, one range for each column.
    positions: Vec<Range<usize>>,
    skip: usize,
    keeps_leading_spaces: bool,
    /// For each column. Other types than text ignore those spaces, and are read faster without them.
    keeps_start: Vec<bool>,
    /// Only spaces may follow so many characters.
    record_length: Option<usize>,
    /// The positions that no column has.
    gaps: Vec<Range<usize>>,
    /// The column that holds the record type, and the type to read.
    record_type: Option<(usize, String)>,
}

pub(super) struct Cursor {
    path: String,
    blocks: Blocks,
    records: Records,
    /// The gaps that the file leaves blank as a rule.
    blanks: Vec<Range<usize>>,
}

impl Format for FixedWidth {
    const COLUMNS_EXAMPLE: &str = "id INT POSITION(1:6), name VARCHAR POSITION(7:26)";
    const LEAST_SHARE: u64 = 512 * 1024;
    const READING: Reading = Reading::FixedWidth;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        let positions = converter.columns.iter().map(positions).collect::<Result<Vec<_>>>();
        let positions = positions.map_err(|error| options.error(error))?;
        let record_length = options.count("record_length")?;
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
        let keeps_leading_spaces = options.flag("keep_leading_spaces")?.unwrap_or(false);
        let keeps_start = |column: &FileColumn| keeps_leading_spaces && column.arrow_type().is_string();
        Ok(Self {
            gaps: gaps(&positions, record_length.unwrap_or(usize::MAX)),
            positions,
            skip: options.count("skip")?.unwrap_or(0),
            keeps_leading_spaces,
            keeps_start: converter.columns.iter().map(keeps_start).collect(),
            record_length,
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

    fn look_into(&self, file: &Arc<TextFile>) -> Result<()> {
        // A load tells as it reads, and may do so on other machines.
        if file.must_look_ahead() || matches!(file.findings.purpose, Purpose::Describe) {
            self.tell_of_gaps(file, &self.shares_filled(file)?);
        }
        Ok(())
    }

    fn open(&self, file: &Arc<TextFile>, range: Range<u64>) -> Result<Cursor> {
        let mut blocks = Blocks::open_share(file, self.converter.keeps_bad_rows, range)?;
        blocks.skip_lines(self.skip)?;
        blocks.skip_to_share(Some(Signs::default()), |block| Ok(block.take_lines()))?;
        let shares = self.shares_filled(file)?;
        self.tell_of_gaps(file, &shares);
        // A gap that most records fill holds fields that the user has no need of.
        let blanks =
            self.gaps.iter().zip(shares).filter(|(_, share)| *share <= 0.5).map(|(gap, _)| gap.clone());
        Ok(Cursor { path: file.path.clone(), blocks, records: Records::default(), blanks: blanks.collect() })
    }

    fn next_batch(&self, cursor: &mut Cursor, request: &Request) -> Result<Option<RecordBatch>> {
        let Cursor { path, blocks, records, blanks } = cursor;
        blocks.next(u64::MAX, |block| {
            let taken = self.split(block, records, blanks);
            Ok((taken, self.converter.convert(&self.converter.fields(path, block.text, records), request)?))
        })
    }
}

impl FixedWidth {
    fn tell_of_gaps(&self, file: &TextFile, shares_filled: &[f64]) {
        for (gap, _) in self.gaps.iter().zip(shares_filled).filter(|(_, share)| **share > 0.0) {
            file.notice(format!("no column reads the text at {}", shown(gap)));
        }
    }

    /// For each gap, the share of the first records that have text in it.
    fn shares_filled(&self, file: &Arc<TextFile>) -> Result<Vec<f64>> {
        if self.gaps.is_empty() {
            return Ok(Vec::new());
        }
        let mut blocks = Blocks::open(file, true)?;
        blocks.skip_lines(self.skip)?;
        let mut sample = Vec::new();
        let mut take = |block: &Block| {
            let texts = lines(block.text)
                .take_while(|line| line.start < block.limit)
                .map(|line| &block.text[line.start..line.end]);
            sample.extend(texts.filter(|text| self.is_record(text)).take(SAMPLE_RECORDS).map(String::from));
            Ok((block.take_lines(), sample.is_empty()))
        };
        while blocks.next(u64::MAX, &mut take)? == Some(true) {}
        let filled = |gap| sample.iter().filter(|text| !part(text, gap).is_empty()).count();
        Ok(self.gaps.iter().map(|gap| filled(gap) as f64 / sample.len().max(1) as f64).collect())
    }

    fn split(&self, block: &Block, records: &mut Records, blanks: &[Range<usize>]) -> Taken {
        records.clear();
        let mut taken = Taken::default();
        for line in lines(block.text).take_while(|line| line.start < block.limit) {
            let number = block.first_line + taken.lines;
            taken = Taken { bytes: line.next, lines: taken.lines + 1 };
            let text = &block.text[line.start..line.end];
            if self.is_record(text) {
                self.add_record(block, line.start..line.end, number, records, blanks);
            }
            if records.len() == BATCH_ROWS {
                break;
            }
        }
        taken
    }

    fn add_record(
        &self,
        block: &Block,
        line: Range<usize>,
        number: u64,
        records: &mut Records,
        blanks: &[Range<usize>],
    ) {
        let text = &block.text[line.clone()];
        let is_ascii = text.is_ascii();
        let extra = self.record_length.filter(|&length| length < text.len());
        let extra = extra.map(|length| (length, self.field(text, &(length..usize::MAX))));
        let fault = match extra.filter(|(_, extra)| !extra.is_empty()) {
            _ if block.is_garbled(&line) => Some(GARBLED.into()),
            Some((length, extra)) => {
                Some(format!("extra text {} after the record's {length} characters", quote(extra)))
            }
            None => blanks.iter().find_map(|gap| outgrown(text, gap)),
        };
        let known = records.spans.len();
        records.spans.resize(known + self.positions.len(), Span::default());
        if let Some(message) = fault {
            records.faults.push(Fault { row: records.len(), line: number, field: None, message });
        } else {
            let columns = self.positions.iter().zip(&self.keeps_start);
            for (span, (positions, &keeps_start)) in records.spans[known..].iter_mut().zip(columns) {
                let bytes = trimmed(text, byte_range(text, is_ascii, positions), keeps_start);
                *span = Span::new(line.start + bytes.start, line.start + bytes.end);
            }
        }
        if self.converter.keeps_bad_rows {
            records.raw.push(Span::new(line.start, line.end));
        }
        records.lines.push(number);
    }

    /// It looks no further into the line than the field reaches.
    #[inline]
    fn field<'a>(&self, line: &'a str, positions: &Range<usize>) -> &'a str {
        let is_ascii = line.as_bytes()[..positions.end.min(line.len())].is_ascii();
        &line[trimmed(line, byte_range(line, is_ascii, positions), self.keeps_leading_spaces)]
    }

    /// A type that the column's `ENUM` lacks is not passed over, so that converting it reports its line.
    #[inline]
    fn is_record(&self, line: &str) -> bool {
        let is_wanted = |(column, wanted): &(usize, String)| {
            // Types are so short that `memcmp` would cost more to call than it takes to compare them.
            let found = self.field(line, &self.positions[*column]);
            let is = |kind: &String| kind.bytes().eq(found.bytes());
            let known = &self.converter.columns[*column].allowed;
            is(wanted) || known.as_ref().is_some_and(|known| !known.iter().any(is))
        };
        !line.trim_ascii_start().is_empty() && self.record_type.as_ref().is_none_or(is_wanted)
    }
}

fn gaps(positions: &[Range<usize>], length: usize) -> Vec<Range<usize>> {
    let mut sorted = positions.to_vec();
    sorted.sort_by_key(|range| range.start);
    let mut covered = 0;
    let before = |range: Range<usize>| {
        let gap = covered..range.start.min(length);
        covered = covered.max(range.end);
        gap
    };
    sorted
        .into_iter()
        .chain(std::iter::once(length..length))
        .map(before)
        .filter(|gap| !gap.is_empty())
        .collect()
}

/// Finds a word or number that runs across an edge of the gap, and so would be cut.
fn outgrown(line: &str, gap: &Range<usize>) -> Option<String> {
    let is_in_number = |it: char| it.is_ascii_digit() || ".,-".contains(it);
    let is_cut_at = |&edge: &usize| {
        let mut pair = line.chars().skip(edge.wrapping_sub(1));
        matches!((pair.next(), pair.next()), (Some(a), Some(b)) if a.is_alphabetic() && b.is_alphabetic() || is_in_number(a) && is_in_number(b))
    };
    let lost = Some(part(line, gap))
        .filter(|lost| !lost.is_empty() && [gap.start, gap.end].iter().any(is_cut_at))?;
    Some(format!(
        "a value runs on into {} with {}; widen its column, or add one for that position",
        shown(gap),
        quote(lost)
    ))
}

fn shown(positions: &Range<usize>) -> String {
    let last = if positions.end == usize::MAX { String::new() } else { positions.end.to_string() };
    format!("POSITION({}:{last})", positions.start + 1)
}

fn part<'a>(line: &'a str, positions: &Range<usize>) -> &'a str {
    &line[trimmed(line, byte_range(line, line.is_ascii(), positions), false)]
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

#[inline(always)]
fn trimmed(line: &str, range: Range<usize>, keeps_start: bool) -> Range<usize> {
    const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
    let filled = |word: &[u8; 8]| u64::from_le_bytes(*word) ^ SPACES;
    let Range { mut start, mut end } = range;
    let bytes = line.as_bytes();
    // Eight bytes at a time, which may reach into a neighbouring field.
    while start < end {
        let spaces = match bytes[..end].last_chunk() {
            Some(word) => filled(word).leading_zeros() as usize / 8,
            None => bytes[..end].iter().rev().take_while(|&&byte| byte == b' ').count(),
        };
        end = start.max(end - spaces);
        if spaces < 8 {
            break;
        }
    }
    while start < end && !keeps_start {
        let spaces = match bytes[start..].first_chunk() {
            Some(word) => filled(word).trailing_zeros() as usize / 8,
            None => bytes[start..].iter().take_while(|&&byte| byte == b' ').count(),
        };
        start += spaces;
        if spaces < 8 {
            break;
        }
    }
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn trimming_keeps_to_its_field(before in "[ a]{0,9}", field in " {0,18}[ aé]{0,4} {0,18}", after in "[ a]{0,9}") {
            let (line, range) = (format!("{before}{field}{after}"), before.len()..before.len() + field.len());
            assert_eq!(&line[trimmed(&line, range.clone(), false)], field.trim());
            assert_eq!(&line[trimmed(&line, range, true)], field.trim_end());
        }
    }
}
