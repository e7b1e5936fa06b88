//! Where lines end: with LF, CR LF or a lone CR.

use multiversion::multiversion;

pub(crate) struct Line {
    pub start: usize,
    /// Without the line end.
    pub end: usize,
    pub next: usize,
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line> {
    let bytes = text.as_bytes();
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
        let end = start + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next = after_line_end(bytes, end);
        Some(Line { start, end, next })
    })
}

/// Where the next line starts, given where one ends.
#[inline]
pub(crate) fn after_line_end(bytes: &[u8], end: usize) -> usize {
    if bytes[end..].starts_with(b"\r\n") { end + 2 } else { bytes.len().min(end + 1) }
}

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn count_line_ends(bytes: &[u8]) -> u64 {
    const LANES: usize = 32;
    let is_end = |byte: u8, next: u8| u8::from((byte == b'\n') | ((byte == b'\r') & (next != b'\n')));
    let Some((&last, all_but_last)) = bytes.split_last() else { return 0 };
    let ((rows, rest), (next_rows, next_rest)) =
        (all_but_last.as_chunks::<LANES>(), bytes[1..].as_chunks::<LANES>());
    let mut count = u64::from(is_end(last, 0));
    // Byte-wide sums are what the compiler turns into vector code.
    for (rows, next_rows) in rows.chunks(u8::MAX.into()).zip(next_rows.chunks(u8::MAX.into())) {
        let mut sums = [0; LANES];
        for (row, next) in rows.iter().zip(next_rows) {
            for lane in 0..LANES {
                sums[lane] += is_end(row[lane], next[lane]);
            }
        }
        count += sums.into_iter().map(u64::from).sum::<u64>();
    }
    count + rest.iter().zip(next_rest).map(|(&byte, &next)| u64::from(is_end(byte, next))).sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn each_line_end_counts_once(text in "[a\r\n]{0,100}", times in 0..200_usize) {
            for text in [text.repeat(times) + "a", "\n".repeat(100 * times) + "a"] {
                assert_eq!(count_line_ends(text.as_bytes()), lines(&text).count() as u64 - 1);
            }
        }
    }
}
