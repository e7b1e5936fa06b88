//! Makes an array of pieces of a text. Arrow's builder calls `memcpy` for each, which for a short one costs most of the time.

use std::ops::Range;

use datafusion::arrow::array::{NullBufferBuilder, StringViewArray};
use datafusion::arrow::buffer::Buffer;

/// A view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
const WORD: usize = 16;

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

    #[inline]
    pub fn push(&mut self, all: &str, range: Range<usize>) {
        let text = all[range.clone()].as_bytes();
        let word = all.as_bytes()[range.start..].first_chunk::<WORD>().copied().unwrap_or_else(|| {
            let mut word = [0; WORD];
            word[..text.len()].copy_from_slice(text);
            word
        });
        let (bytes, start) = (u128::from_le_bytes(word), self.longer.len());
        if text.len() <= INLINE_BYTES {
            return self.views.push((bytes & ((1 << (8 * text.len())) - 1)) << 32 | text.len() as u128);
        }
        if start == 0 {
            self.longer.reserve((self.views.capacity() * text.len()).min(all.len()) + WORD);
        }
        if text.len() <= WORD {
            self.longer.extend_from_slice(&word);
            self.longer.truncate(start + text.len());
        } else {
            self.longer.extend_from_slice(text);
        }
        self.views.push((start as u128) << 96 | u128::from(bytes as u32) << 32 | text.len() as u128);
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
        // SAFETY: `push` has made each view of a whole `str`: inline and padded with zeros, or with its first four bytes and
        // its place in the only buffer. The tests check that above. Checking it here would take longer than making them.
        unsafe { StringViewArray::new_unchecked(views, buffers, nulls) }
    }
}
