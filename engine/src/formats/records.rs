//! Records whose fields have been found but not yet converted.

/// Where a field's text lies. An empty span without [`Span::PRESENT`] is NULL.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    /// The end, below the two flags.
    end: u32,
}

impl Span {
    /// The field was written out, as `""` or `<a/>`: if empty, it is empty text and not NULL.
    pub const PRESENT: u32 = 1 << 31;
    /// The text still holds doubled quotes.
    pub const ESCAPED: u32 = 1 << 30;
    /// The longest text that spans can point into.
    pub const MAX_TEXT: usize = (Self::ESCAPED - 1) as usize;

    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn with(self, flag: u32) -> Self {
        Self { end: self.end | flag, ..self }
    }

    #[inline]
    pub fn has(self, flag: u32) -> bool {
        self.end & flag != 0
    }

    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize & Self::MAX_TEXT
    }

    /// The field's text within `all`, with doubled quotes made single.
    #[inline]
    pub fn text(self, all: &str, quote: char) -> std::borrow::Cow<'_, str> {
        #[cold]
        fn unescape(text: &str, quote: &str) -> String {
            text.replace(&quote.repeat(2), quote)
        }
        let text = &all[self.range()];
        if self.has(Self::ESCAPED) {
            unescape(text, quote.encode_utf8(&mut [0; 4])).into()
        } else {
            text.into()
        }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.start == self.end
    }
}

/// The spans of a batch of records, row after row.
#[derive(Debug, Default)]
pub(super) struct Records {
    pub spans: Vec<Span>,
    /// The line on which each record starts.
    pub lines: Vec<u64>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.lines.clear();
    }

    /// One field of every record.
    pub fn column(&self, field: usize) -> impl ExactSizeIterator<Item = Span> + '_ {
        let width = (self.spans.len() / self.len().max(1)).max(1);
        self.spans.chunks_exact(width).map(move |record| record[field])
    }
}

/// Shows a value in a message: quoted, and cut if it is long.
pub(super) fn quote(text: &str) -> String {
    const SHOWN: usize = 120;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
