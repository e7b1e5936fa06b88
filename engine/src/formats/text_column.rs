//! Makes an array of pieces of a text. Arrow's builder calls `memcpy` for each, which for a short one costs most of the time.

use std::ops::Range;

use datafusion::arrow::array::{NullBufferBuilder, StringViewArray};
use datafusion::arrow::buffer::Buffer;

use super::records::Span;

/// A view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
const WORD: usize = 16;
const FEW: usize = 16;
const LENGTH_BYTES: usize = 4;
/// One long text among short ones must not take memory for many of its kind.
const MOST_RESERVED_BYTES: usize = 1 << 20;

/// A word from a text's start on, after as many bytes as its length takes in a view. Those spare a shift.
type Window = [u8; LENGTH_BYTES + WORD];

/// For each length up to that, its bytes in a view.
const MASKS: [u128; INLINE_BYTES + 1] = {
    let mut masks = [0; INLINE_BYTES + 1];
    let mut length = 1;
    while length <= INLINE_BYTES {
        masks[length] = masks[length - 1] << 8 | 0xFF << (8 * LENGTH_BYTES);
        length += 1;
    }
    masks
};

pub(super) struct TextColumn {
    views: Vec<u128>,
    /// Spans bound a block of text, and so this, to less than 4 GiB.
    longer: Vec<u8>,
    nulls: NullBufferBuilder,
}

impl TextColumn {
    pub fn new(rows: usize) -> Self {
        Self { views: Vec::with_capacity(rows), longer: Vec::new(), nulls: NullBufferBuilder::new(rows) }
    }

    /// `None` if one is escaped, or is longer than `most_bytes`. Inlined, its loop would run out of registers.
    #[inline(never)]
    pub fn of_all(
        all: &str,
        spans: impl ExactSizeIterator<Item = Span> + Clone,
        most_bytes: usize,
    ) -> Option<Self> {
        let (rows, mut longer) = (spans.len(), Vec::new());
        let (mut views, mut is_odd, mut has_nulls) = (vec![0; rows], false, false);
        for (span, own) in spans.clone().zip(&mut views) {
            let range = span.range();
            // An empty text takes this branch too, so that the others need only one comparison.
            if span.has(Span::ESCAPED) | (range.end.wrapping_sub(range.start + 1) >= most_bytes) {
                is_odd |= !range.is_empty();
                has_nulls |= span.is_null();
            } else {
                *own = view(all, range, &mut longer, rows);
            }
        }
        let mut nulls = NullBufferBuilder::new(rows);
        if has_nulls {
            nulls.append_buffer(&spans.map(|span| !span.is_null()).collect());
        }
        (!is_odd).then_some(Self { views, longer, nulls })
    }

    pub fn has_nulls(&self) -> bool {
        self.nulls.as_slice().is_some()
    }

    /// False also if that is not quick to see.
    pub fn has_only(&self, texts: &[String]) -> bool {
        let short = texts.iter().filter(|text| text.len() <= INLINE_BYTES).take(FEW);
        let known: Vec<_> = short.map(|text| view(text, 0..text.len(), &mut Vec::new(), 0)).collect();
        self.views.iter().all(|view| known.iter().fold(false, |found, known| found | (known == view)))
    }

    #[inline]
    pub fn push(&mut self, all: &str, range: Range<usize>) {
        let view = view(all, range, &mut self.longer, self.views.capacity());
        self.views.push(view);
    }

    pub fn push_null(&mut self) {
        self.nulls.append_n_non_nulls(self.views.len() - self.nulls.len());
        self.nulls.append_null();
        self.views.push(0);
    }

    #[allow(unsafe_code)]
    pub fn finish(mut self) -> StringViewArray {
        self.nulls.append_n_non_nulls(self.views.len() - self.nulls.len());
        self.longer.shrink_to_fit();
        let buffers = Vec::from_iter((!self.longer.is_empty()).then(|| Buffer::from_vec(self.longer)));
        let (views, nulls) = (self.views.into(), self.nulls.finish());
        if cfg!(debug_assertions) {
            return StringViewArray::new(views, buffers, nulls);
        }
        // SAFETY: `view` has made each view of a whole `str`: inline and padded with zeros, or with its first four bytes and
        // its place in the only buffer. The tests check that above. Checking it here would take longer than making them.
        unsafe { StringViewArray::new_unchecked(views, buffers, nulls) }
    }
}

/// Adds text that a view cannot hold to `longer`, which will get that of so many `rows`.
#[inline(always)]
fn view(all: &str, range: Range<usize>, longer: &mut Vec<u8>, rows: usize) -> u128 {
    let text = all[range.clone()].as_bytes();
    let around = all.as_bytes().get(range.start.wrapping_sub(LENGTH_BYTES)..).and_then(<[u8]>::first_chunk);
    let Some(window): Option<&Window> = around else { return view_at_edge(text, longer, rows) };
    view_in(window, text, longer, rows)
}

#[cold]
fn view_at_edge(text: &[u8], longer: &mut Vec<u8>, rows: usize) -> u128 {
    let (mut window, known) = (Window::default(), text.len().min(WORD));
    window[LENGTH_BYTES..][..known].copy_from_slice(&text[..known]);
    view_in(&window, text, longer, rows)
}

#[inline(always)]
fn view_in(window: &Window, text: &[u8], longer: &mut Vec<u8>, rows: usize) -> u128 {
    let (bytes, start) = (window.first_chunk().map_or(0, |it| u128::from_le_bytes(*it)), longer.len());
    if let Some(mask) = MASKS.get(text.len()) {
        return bytes & mask | text.len() as u128;
    }
    if start == 0 {
        longer.reserve((rows * text.len()).min(MOST_RESERVED_BYTES) + WORD);
    }
    if text.len() <= WORD {
        longer.extend_from_slice(&window[LENGTH_BYTES..]);
        longer.truncate(start + text.len());
    } else {
        longer.extend_from_slice(text);
    }
    (start as u128) << 96 | bytes & MASKS[4] | text.len() as u128
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escaped_text_is_left_to_the_caller() {
        let spans = [Span::new(0, 1), Span::new(1, 3).with(Span::ESCAPED)];
        assert!(TextColumn::of_all("a\"\"", spans.into_iter(), usize::MAX).is_none());
    }

    proptest! {
        #[test]
        fn each_text_and_null_comes_back(
            texts in prop::collection::vec(prop::option::of("[aé\\x00]{0,14}"), 0..9),
            most_bytes in 0..40_usize,
        ) {
            let mut all = String::new();
            let mut add = |text: &String| {
                all += text;
                Span::new(all.len() - text.len(), all.len()).with(Span::PRESENT)
            };
            let spans: Vec<_> = texts.iter().map(|text| text.as_ref().map(&mut add).unwrap_or_default()).collect();
            let column = TextColumn::of_all(&all, spans.into_iter(), most_bytes);
            prop_assert_eq!(column.is_some(), texts.iter().flatten().all(|text| text.len() <= most_bytes));
            if let Some(column) = column {
                prop_assert_eq!(column.has_nulls(), texts.contains(&None));
                prop_assert_eq!(column.finish(), StringViewArray::from_iter(&texts));
            }
        }
    }
}
