//! The first pass over a field of a batch, which reads the commonest forms and leaves the others to the strict parsers.

use std::ops::{Range, RangeInclusive};

use super::records::{Records, Span};
use super::values::tiles::{TILE_ROWS, Tile, UNREAD, Values, read_dates, read_numbers, read_timestamps};

const WORD: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Quick<'a> {
    pub text: &'a [u8],
    pub records: &'a Records,
    pub field: usize,
}

pub(super) struct Read<T> {
    pub values: Vec<T>,
    /// The rows whose values mean nothing yet, in order.
    pub left: Vec<usize>,
}

impl Quick<'_> {
    /// Those within the range that have exactly `scale` places, in units of the last.
    pub fn numbers<T: Default + TryFrom<i64>>(self, scale: u8, range: RangeInclusive<i64>) -> Read<T> {
        self.in_tiles(&|tile, values| read_numbers(tile, scale, &range, values))
    }

    pub fn dates(self) -> Read<i32> {
        self.in_tiles(&read_dates)
    }

    pub fn timestamps(self) -> Read<i64> {
        self.in_tiles(&read_timestamps)
    }

    pub fn one_by_one<T: Default>(self, read: impl Fn(&[u8]) -> Option<T>) -> Read<T> {
        let mut left = Vec::new();
        let value = |(row, span): (usize, Span)| {
            read(&self.text[span.range()]).unwrap_or_else(|| {
                left.push(row);
                T::default()
            })
        };
        Read { values: self.records.column(self.field).enumerate().map(value).collect(), left }
    }

    fn in_tiles<T: Default + TryFrom<i64>, const WORDS: usize>(
        self,
        read: &dyn Fn(&Tile<WORDS>, &mut Values) -> bool,
    ) -> Read<T> {
        let (mut values, mut left) = (Vec::with_capacity(self.records.len()), Vec::new());
        let mut tile = Tile { words: [[0; TILE_ROWS]; WORDS], lengths: [0; TILE_ROWS] };
        let (mut found, width) = ([0; TILE_ROWS], self.records.width());
        for spans in self.records.spans.chunks(TILE_ROWS * width) {
            self.fetch(spans, width, &mut tile);
            let has_all = read(&tile, &mut found);
            let found = &found[..spans.len() / width];
            if !has_all {
                let rows = (values.len()..).zip(found);
                left.extend(rows.filter(|(_, value)| **value == UNREAD).map(|(row, _)| row));
            }
            values.extend(found.iter().map(|&value| T::try_from(value).unwrap_or_default()));
        }
        Read { values, left }
    }

    /// A value that ends too near the start of the text is left unread.
    #[inline(never)]
    fn fetch<const WORDS: usize>(self, spans: &[Span], width: usize, tile: &mut Tile<WORDS>) {
        for (row, record) in (0..TILE_ROWS).zip(spans.chunks_exact(width)) {
            let Range { start, end } = record[self.field].range();
            let Some(bytes) = self.text.get(end.wrapping_sub(WORDS * WORD)..end) else {
                tile.clear(row);
                continue;
            };
            for (words, word) in tile.words.iter_mut().zip(bytes.as_chunks().0) {
                words[row] = u64::from_le_bytes(*word);
            }
            tile.lengths[row] = (end - start) as u64;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::formats::values::{parse, temporal};

    /// Each stands behind text that could be taken for a part of it.
    fn read_by<T>(texts: &[impl AsRef<str>], read: impl FnOnce(Quick) -> Read<T>) -> Vec<Option<T>> {
        let (mut text, mut records) = ("2001-01-01 91-7.3-8.21-5".to_owned(), Records::default());
        for value in texts.iter().map(AsRef::as_ref) {
            records.spans.extend([Span::default(), Span::new(text.len(), text.len() + value.len())]);
            records.lines.push(1);
            text += value;
        }
        let Read { values, left } = read(Quick { text: text.as_bytes(), records: &records, field: 1 });
        let known = |(row, value)| left.binary_search(&row).is_err().then_some(value);
        values.into_iter().enumerate().map(known).collect()
    }

    fn read(texts: &[impl AsRef<str>], scale: u8, range: RangeInclusive<i64>) -> Vec<Option<i64>> {
        read_by(texts, |quick| quick.numbers(scale, range))
    }

    #[test]
    fn dates_are_those_of_the_strict_parser() {
        for year in (0..=2401).chain([9999]) {
            let days = |month| [0, 1, 28, 29, 30, 31, 32].map(|day| format!("{year:04}-{month:02}-{day:02}"));
            let texts: Vec<_> = (0..=13).flat_map(days).collect();
            let strict: Vec<_> = texts.iter().map(|text| temporal::date(text.as_bytes()).ok()).collect();
            assert_eq!(read_by(&texts, |quick| quick.dates()), strict, "{year}");
        }
    }

    #[test]
    fn the_usual_forms_need_no_other_parser() {
        let all = || i64::MIN..=i64::MAX;
        assert_eq!(read(&["7", "-1234567", "99999999"], 0, all()), [7, -1_234_567, 99_999_999].map(Some));
        assert_eq!(read(&["-123456789012345", "0"], 0, all()), [-123_456_789_012_345, 0].map(Some));
        assert_eq!(read(&["-0.05", "12345.67"], 2, all()), [-5, 1_234_567].map(Some));
        assert_eq!(
            read(&["12345678901.3456", "1234.5678"], 4, all()),
            [123_456_789_013_456, 12_345_678].map(Some)
        );
        assert_eq!(
            read(&["-1", "0", "255", "256", "", "-"], 0, 0..=255),
            [None, Some(0), Some(255), None, None, None]
        );
        assert_eq!(read(&["1"; 1000], 0, all()), [Some(1); 1000]);
    }

    proptest! {
        #[test]
        fn moments_are_those_of_the_strict_parsers(
            rows in prop::collection::vec(
                ("[0-9]{3}[0-3]-[01][0-3]-[0-3][019][ T][0-2][0-4]:[056][09]:[056][09]", 0..40_usize, "[-:/ 5a~]"),
                0..300,
            ),
        ) {
            let mut texts = Vec::new();
            for (mut text, place, stray) in rows {
                if place < text.len() {
                    text.replace_range(place..=place, &stray);
                }
                texts.push(text);
            }
            let strict: Vec<_> = texts.iter().map(|text| temporal::timestamp(text.as_bytes()).ok()).collect();
            prop_assert_eq!(read_by(&texts, |quick| quick.timestamps()), strict);
            let days: Vec<_> = texts.iter().map(|text| &text[..10]).collect();
            let strict: Vec<_> = days.iter().map(|text| temporal::date(text.as_bytes()).ok()).collect();
            prop_assert_eq!(read_by(&days, |quick| quick.dates()), strict);
        }

        #[test]
        fn numbers_are_those_of_the_strict_parsers(
            texts in prop_oneof![
                prop::collection::vec("[-+ ]?[0-9]{0,3}[-.,/:]?[0-9]{0,3}", 0..300),
                prop::collection::vec("-?[0-9]{0,12}[-.,/:é]?\\.?[0-9]{0,8}", 0..300),
            ],
            scale in 0..=8_u8,
        ) {
            for (number, text) in read(&texts, scale, i64::MIN..=i64::MAX).into_iter().zip(&texts) {
                let Some(number) = number else { continue };
                prop_assert_eq!(parse::decimal(text.as_bytes(), 38, scale), Ok(number.into()));
                prop_assert!(scale > 0 || parse::integer(text.as_bytes()) == Ok(number));
            }
        }
    }
}
