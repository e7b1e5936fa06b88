//! Makes an array of pieces of a text. Arrow's builder calls `memcpy` for each, which for a short one costs most of the time.

use std::ops::Range;

use datafusion::arrow::array::{NullBufferBuilder, StringViewArray};
use datafusion::arrow::buffer::Buffer;

/// A view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
const WORD: usize = 16;
const FEW: usize = 16;

/// For each length up to that, its bytes in a word.
const MASKS: [u128; INLINE_BYTES + 1] = {
    let mut masks = [0; INLINE_BYTES + 1];
    let mut length = 1;
    while length <= INLINE_BYTES {
        masks[length] = masks[length - 1] << 8 | 0xFF;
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

    pub fn of_all(all: &str, ranges: impl ExactSizeIterator<Item = Range<usize>>) -> Self {
        let (rows, mut longer) = (ranges.len(), Vec::new());
        let views = ranges.map(|range| view(all, range, &mut longer, rows)).collect();
        Self { views, longer, nulls: NullBufferBuilder::new(rows) }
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
    let word = all.as_bytes()[range.start..].first_chunk::<WORD>().copied().unwrap_or_else(|| {
        let mut word = [0; WORD];
        word[..text.len()].copy_from_slice(text);
        word
    });
    let (bytes, start) = (u128::from_le_bytes(word), longer.len());
    if let Some(mask) = MASKS.get(text.len()) {
        return (bytes & mask) << 32 | text.len() as u128;
    }
    if start == 0 {
        longer.reserve((rows * text.len()).min(all.len()) + WORD);
    }
    if text.len() <= WORD {
        longer.extend_from_slice(&word);
        longer.truncate(start + text.len());
    } else {
        longer.extend_from_slice(text);
    }
    (start as u128) << 96 | u128::from(bytes as u32) << 32 | text.len() as u128
}
