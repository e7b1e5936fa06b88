//! Where lines end: with LF, CR LF or a lone CR.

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

pub(crate) fn count_line_ends(bytes: &[u8]) -> u64 {
    let Some((last, all_but_last)) = bytes.split_last() else { return 0 };
    // Byte-wide sums over short runs are what the compiler turns into vector code.
    let count = |(run, following): (&[u8], &[u8])| {
        let ends =
            run.iter().zip(following).map(|(&a, &b)| u8::from((a == b'\n') | ((a == b'\r') & (b != b'\n'))));
        u64::from(ends.fold(0, u8::wrapping_add))
    };
    all_but_last.chunks(192).zip(bytes[1..].chunks(192)).map(count).sum::<u64>()
        + u64::from(matches!(last, b'\n' | b'\r'))
}
