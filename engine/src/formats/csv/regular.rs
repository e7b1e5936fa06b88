//! Splits records without quotes that all have the right number of fields, as those of most large files do.
//!
//! Then each delimiter and line end closes one field, so nothing needs deciding until the fields are checked row by row.

use std::ops::Range;

use multiversion::multiversion;
use wide::u8x16;

use super::split::Syntax;
use crate::common::BATCH_ROWS;
use crate::formats::lines::count_line_ends;
use crate::formats::records::Span;
use crate::formats::text::Block;

const WINDOW: usize = 64;
/// The text whose fields are listed at once.
const STRETCH: usize = 16 * WINDOW;
/// So many ends are noted whether or not there are as many, which spares a branch for each.
const STRIDE: usize = 8;

impl Syntax {
    /// Puts the fields of the block's first records into the empty `spans`, up to one that is irregular or not `is_data`.
    /// Returns how many bytes they take.
    pub fn split_regular(
        &self,
        block: &Block,
        width: usize,
        spans: &mut Vec<Span>,
        mut is_data: impl FnMut(Range<usize>, Span) -> bool,
    ) -> usize {
        let mut text = &block.text.as_bytes()[..block.text.len().min(block.limit)];
        for sign in [self.quote, self.escape].into_iter().flatten() {
            text = &text[..memchr::memchr(sign, text).unwrap_or(text.len())];
        }
        list_fields(text, self.delimiter, BATCH_ROWS.saturating_mul(width), spans);
        let (mut rows, mut bytes) = (0, 0);
        for record in spans.chunks_exact_mut(width).take(BATCH_ROWS) {
            let last = record[width - 1].range();
            let has_return = text[last.clone()].ends_with(b"\r");
            let end = last.end - usize::from(has_return);
            record[width - 1] = Span::new(last.start, end);
            if text[last.end] != b'\n' || !is_data(bytes..end, record[0]) {
                break;
            }
            (rows, bytes) = (rows + 1, last.end + 1);
        }
        // Two short lines may have added up to one record, or a field may hold a lone CR.
        if count_line_ends(&text[..bytes]) != rows as u64 {
            (rows, bytes) = (0, 0);
        }
        spans.truncate(rows * width);
        bytes
    }
}

/// Those that a delimiter or LF closes, until there are `enough`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn list_fields(text: &[u8], delimiter: u8, enough: usize, spans: &mut Vec<Span>) {
    // The first stands for the last of the stretch before.
    let mut ends = [u32::MAX; 1 + STRETCH + STRIDE];
    for (stretch, start) in text.chunks(STRETCH).zip((0..).step_by(STRETCH)) {
        let mut count = 1;
        let (windows, rest) = stretch.as_chunks::<WINDOW>();
        for (window, start) in windows.iter().zip((start..).step_by(WINDOW)) {
            let mut found = find(window, delimiter);
            let all = count + found.count_ones() as usize;
            while count < all {
                for end in &mut ends[count..count + STRIDE] {
                    *end = start + found.trailing_zeros();
                    found &= found.wrapping_sub(1);
                }
                count += STRIDE;
            }
            count = all;
        }
        for (&byte, position) in rest.iter().zip(start + (WINDOW * windows.len()) as u32..) {
            ends[count] = position;
            count += usize::from(byte == delimiter || byte == b'\n');
        }
        let known = spans.len();
        spans.resize(known + count - 1, Span::default());
        for ((span, before), &end) in spans[known..].iter_mut().zip(&ends[..count]).zip(&ends[1..count]) {
            *span = Span::new(before.wrapping_add(1) as usize, end as usize);
        }
        ends[0] = ends[count - 1];
        if spans.len() >= enough {
            break;
        }
    }
}

/// One bit for each byte that closes a field.
#[inline(always)]
fn find(window: &[u8; WINDOW], delimiter: u8) -> u64 {
    let mut bits = 0;
    for (index, &chunk) in window.as_chunks::<16>().0.iter().enumerate() {
        let chunk = u8x16::from_array(chunk);
        let found = chunk.simd_eq(u8x16::splat(delimiter)) | chunk.simd_eq(u8x16::splat(b'\n'));
        bits |= u64::from(found.to_bitmask()) << (16 * index);
    }
    bits
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SYNTAX: Syntax =
        Syntax { delimiter: b',', quote: Some(b'"'), escape: None, trims: false, is_worksheet: false };

    fn block(text: &str, limit: usize) -> Block<'_> {
        Block { text, offset: 0, garbled: &[], first_line: 1, is_last: true, limit }
    }

    proptest! {
        #[test]
        fn it_agrees_with_the_general_way(
            good in "([a-cé]{0,9},[a-c]{0,30},[0-9]?\r?\n){0,150}",
            any in "[a,,\"\r\n\n]{0,40}",
            limit in 1..6000_usize,
        ) {
            let text = good.clone() + &any;
            let (mut quick, mut general) = (Vec::new(), Vec::new());
            let bytes = SYNTAX.split_regular(&block(&good, usize::MAX), 3, &mut quick, |_, _| true);
            prop_assert_eq!(bytes, good.len());
            quick.clear();
            let bytes = SYNTAX.split_regular(&block(&text, limit), 3, &mut quick, |_, _| true);
            prop_assert!(bytes <= limit);
            let taken = SYNTAX.split(&block(&text, bytes), &mut general, |record, spans| {
                assert!(record.fault.is_none() && spans.len() == record.first_span + 3);
                Ok(true)
            });
            prop_assert_eq!(taken.unwrap().bytes, bytes);
            let ranges = |spans: Vec<Span>| spans.into_iter().map(Span::range).collect::<Vec<_>>();
            prop_assert_eq!(ranges(quick), ranges(general));
        }
    }
}
