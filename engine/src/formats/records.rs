//! Records whose fields have been found but not yet converted.

use std::borrow::Cow;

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
    /// The text still holds escaped quotes.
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

    #[inline]
    pub fn with_empty_as_null(self) -> Self {
        if self.range().is_empty() { Self::default() } else { self }
    }

    /// The field's text within `all`, with its escapes undone.
    #[inline]
    pub fn text(self, all: &str, quoting: Quoting) -> Cow<'_, str> {
        let text = &all[self.range()];
        if self.has(Self::ESCAPED) { quoting.unescape(text).into() } else { text.into() }
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.start == self.end
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Quoting {
    pub quote: char,
    /// Stands before a quote or itself. Most often it is the quote.
    pub escape: char,
    pub delimiter: char,
}

impl Quoting {
    #[cold]
    fn unescape(self, text: &str) -> String {
        let mut characters = text.chars().peekable();
        let next = || {
            let first = characters.next()?;
            Some(
                characters
                    .next_if(|&it| {
                        first == self.escape
                            && (it == first
                                || first != self.quote
                                    && [self.quote, self.delimiter, '\n', '\r'].contains(&it))
                    })
                    .unwrap_or(first),
            )
        };
        std::iter::from_fn(next).collect()
    }
}

/// What is wrong with a record, or with one of its values.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    /// The record's position in its batch.
    pub row: usize,
    pub line: u64,
    pub field: Option<String>,
    pub message: String,
}

/// The spans of a batch of records, row after row.
#[derive(Debug, Default)]
pub(super) struct Records {
    pub spans: Vec<Span>,
    /// The line on which each record starts.
    pub lines: Vec<u64>,
    /// The text of each record, if bad rows are kept and the format has one.
    pub raw: Vec<Span>,
    /// The records that could not be cut into fields, in order. Their spans are NULL.
    pub faults: Vec<Fault>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.lines.clear();
        self.raw.clear();
        self.faults.clear();
    }

    pub fn width(&self) -> usize {
        (self.spans.len() / self.len().max(1)).max(1)
    }

    /// One field of every record.
    pub fn column(&self, field: usize) -> impl ExactSizeIterator<Item = Span> + Clone + '_ {
        self.spans.chunks_exact(self.width()).map(move |record| record[field])
    }
}

/// No number or date is longer, so that detection need not look into such a value.
pub(super) const LONGEST_TYPED: usize = 400;

/// Shows a value in a message: quoted, and cut if it is long.
pub(super) fn quote(text: &str) -> String {
    const SHOWN: usize = 120;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}
