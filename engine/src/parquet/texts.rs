//! Writes the pages of a text column.
//!
//! The Parquet crate hashes each value and compares it with both bounds. Here most are told apart by their views alone, and
//! one that repeats is not compared again.

use std::mem;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use datafusion::common::HashMap;
use datafusion::parquet::basic::{Compression, Encoding};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::Result;
use datafusion::parquet::file::statistics::{Statistics, ValueStatistics};
use datafusion::parquet::schema::types::ColumnDescPtr;

use super::integers::pack_run;
use super::pages::Pages;
use crate::common::{Repeats, Sameness};

/// Also of the dictionary. The pages after a larger one are plain.
const PAGE_BYTES: usize = 1 << 20;
/// A view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
/// A longer bound is cut short.
const BOUND_BYTES: usize = 64;

/// One column of one row group.
pub(super) struct TextChunk {
    pages: Pages,
    dictionary: Option<Dictionary>,
    /// The values of the open page, or else of the dictionary, each after its length.
    plain: Vec<u8>,
    bounds: Option<[Bound; 2]>,
    text_bytes: usize,
}

#[derive(Default)]
struct Dictionary {
    by_view: HashMap<u128, u32>,
    by_text: HashMap<String, u32>,
    /// Of the open page.
    codes: Vec<u32>,
}

#[derive(Clone)]
struct Bound {
    text: String,
    /// Its first four bytes, as a number that sorts as they do.
    head: u32,
}

impl TextChunk {
    pub fn new(column: ColumnDescPtr, compression: Compression, has_dictionary: bool) -> Self {
        let (pages, dictionary) = (Pages::new(column, compression), has_dictionary.then(Dictionary::default));
        Self { pages, dictionary, plain: Vec::new(), bounds: None, text_bytes: 0 }
    }

    pub fn write(&mut self, array: &dyn Array) -> Result<()> {
        let mut texts = array.as_string_view().clone();
        while !texts.is_empty() {
            let rows = self.add_repeats(&texts).unwrap_or_else(|| self.add_values(&texts));
            if self.pages.add_rows(&texts.slice(0, rows)) || self.plain.len() >= PAGE_BYTES {
                self.close_page(self.plain.len() >= PAGE_BYTES)?;
            }
            texts = texts.slice(rows, texts.len() - rows);
        }
        Ok(())
    }

    /// Takes all rows, looking each value up once, if long text repeats and the dictionary has room for it.
    fn add_repeats(&mut self, texts: &StringViewArray) -> Option<usize> {
        let start = self.dictionary.as_ref()?.codes.len();
        let column = [Arc::new(texts.clone()) as ArrayRef];
        let repeats = Repeats::of_long_text(&column, Sameness::View)?;
        let distinct = repeats.distinct(&column).ok()?.pop()?;
        let distinct = distinct.as_string_view();
        let bytes = |texts: &StringViewArray| texts.iter().flatten().map(str::len).sum::<usize>();
        if self.plain.len() + bytes(distinct) + size_of::<u32>() * distinct.len() >= PAGE_BYTES {
            return None;
        }
        self.add_values(distinct);
        self.text_bytes += bytes(texts) - bytes(distinct);
        let codes = &mut self.dictionary.as_mut()?.codes;
        let mut found = codes.split_off(start).into_iter();
        let of_values: Vec<_> = distinct.iter().map(|text| text.and_then(|_| found.next())).collect();
        codes.extend(repeats.codes().iter().filter_map(|&value| of_values[value as usize]));
        Some(texts.len())
    }

    /// Returns how many rows it has taken before the page was full.
    fn add_values(&mut self, texts: &StringViewArray) -> usize {
        for (row, &view) in texts.views().iter().enumerate().filter(|(row, _)| texts.is_valid(*row)) {
            let text = texts.value(row);
            self.text_bytes += text.len();
            if self.dictionary.as_mut().is_some_and(|dictionary| dictionary.knows(view, text)) {
                continue;
            }
            self.plain.extend((text.len() as u32).to_le_bytes());
            self.plain.extend_from_slice(text.as_bytes());
            let head = ((view >> 32) as u32).swap_bytes();
            let bound = || Bound { text: text.into(), head };
            match &mut self.bounds {
                None => self.bounds = Some([bound(), bound()]),
                Some([least, _]) if (head, text) < (least.head, &least.text) => *least = bound(),
                Some([_, greatest]) if (head, text) > (greatest.head, &greatest.text) => *greatest = bound(),
                Some(_) => {}
            }
            if self.plain.len() >= PAGE_BYTES {
                return row + 1;
            }
        }
        texts.len()
    }

    fn close_page(&mut self, ends_dictionary: bool) -> Result<()> {
        let Some(dictionary) = &mut self.dictionary else {
            return self.pages.close_page(Encoding::PLAIN, &[], &mut self.plain);
        };
        let values = dictionary.len();
        let width = values.next_power_of_two().ilog2().max(1) as u8;
        let mut run = Vec::new();
        pack_run(&dictionary.codes, width.into(), &mut run);
        dictionary.codes.clear();
        self.pages.close_page(Encoding::RLE_DICTIONARY, &[width], &mut run)?;
        if ends_dictionary {
            self.dictionary = None;
            self.pages.set_dictionary(mem::take(&mut self.plain), values)?;
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<(Bytes, ColumnCloseResult)> {
        self.close_page(true)?;
        let is_exact = |end: usize| self.bounds.as_ref().is_some_and(|it| it[end].text.len() <= BOUND_BYTES);
        let bounds =
            self.bounds.as_ref().map(|[least, greatest]| (start_of(&least.text), above(&greatest.text)));
        let (least, greatest) =
            bounds.map(|(least, greatest)| (least.into(), greatest.into_bytes().into())).unzip();
        let statistics = ValueStatistics::new(least, greatest, None, Some(self.pages.nulls), false)
            .with_min_is_exact(is_exact(0))
            .with_max_is_exact(is_exact(1));
        self.pages.close(Statistics::ByteArray(statistics), Some(self.text_bytes as i64))
    }
}

impl Dictionary {
    fn len(&self) -> usize {
        self.by_view.len() + self.by_text.len()
    }

    /// Notes its code in either case.
    #[inline]
    fn knows(&mut self, view: u128, text: &str) -> bool {
        let next = self.len() as u32;
        let code = match text.len() <= INLINE_BYTES {
            true => *self.by_view.entry(view).or_insert(next),
            false => *self.by_text.entry_ref(text).or_insert(next),
        };
        self.codes.push(code);
        code != next
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(BOUND_BYTES)]
}

/// A short text that is no less, unless there is none.
fn above(text: &str) -> String {
    let raised =
        |(at, last): (usize, char)| Some(format!("{}{}", &text[..at], char::from_u32(last as u32 + 1)?));
    let short = (text.len() > BOUND_BYTES).then(|| start_of(text).char_indices().rev().find_map(raised));
    short.flatten().unwrap_or_else(|| text.into())
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{RecordBatch, UInt32Array};
    use datafusion::arrow::compute::{concat_batches, take};
    use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

    use super::*;
    use crate::parquet::ParquetWriter;

    #[test]
    fn the_stock_reader_gets_every_value_and_bounds_that_hold() {
        let columns: [fn(usize) -> Option<String>; 7] = [
            |_| None,
            |_| Some(String::new()),
            |row| (row % 7 > 0).then(|| "éa\0z".repeat(row % 5)),
            |row| Some(format!("{}", row * 7919 % 40_001)),
            // It repeats at first, and then outgrows its dictionary.
            |row| (row % 3 > 0).then(|| format!("{:ä<50}", row / 1000 * row)),
            |row| (row > 30_000).then(|| format!("{}{row}", char::MAX.to_string().repeat(row % 20))),
            |row| Some("x".repeat(if row % 9000 == 5 { 3 * PAGE_BYTES } else { 1 })),
        ];
        let shapes = [(1, false), (9, false), (40_000, false), (40_000, true)];
        for (value, (rows, is_shared)) in columns.into_iter().flat_map(|value| shapes.map(|it| (value, it))) {
            let sources: Vec<_> =
                (0..rows as u32).map(|row| if is_shared { row - row % 4 } else { row }).collect();
            let values: Vec<_> = sources.iter().map(|&row| value(row as usize)).collect();
            let array =
                take(&StringViewArray::from_iter(&values), &UInt32Array::from(sources), None).unwrap();
            let batch = RecordBatch::try_from_iter_with_nullable([("text", array, true)]).unwrap();
            let mut writer = ParquetWriter::new("test".into(), Vec::new(), &batch).unwrap();
            (0..rows)
                .step_by(7000)
                .for_each(|at| writer.write(&batch.slice(at, 7000.min(rows - at))).unwrap());
            let reader =
                ParquetRecordBatchReaderBuilder::try_new(Bytes::from(writer.finish().unwrap())).unwrap();
            let statistics = reader.metadata().row_group(0).column(0).statistics().unwrap().clone();
            let known = || values.iter().flatten().map(String::as_bytes);
            assert!(
                statistics.min_bytes_opt() <= known().min() && statistics.max_bytes_opt() >= known().max()
            );
            assert_eq!(statistics.max_is_exact(), known().max().is_some_and(|it| it.len() <= BOUND_BYTES));
            assert!(!statistics.min_is_exact() || statistics.min_bytes_opt() == known().min());
            assert_eq!(statistics.null_count_opt(), Some((rows - known().count()) as u64));
            let schema = reader.schema().clone();
            let batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
            let read = concat_batches(&schema, &batches).unwrap();
            assert!(read.column(0).as_string::<i32>().iter().eq(values.iter().map(Option::as_deref)));
        }
    }
}
