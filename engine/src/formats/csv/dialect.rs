//! What the options of `read_csv` say of a file's form. What they leave open is detected, file by file.

use encoding_rs::UTF_8;

use super::split::Syntax;
use crate::common::Result;
use crate::formats::options::Options;
use crate::formats::text::Unmarked;

#[derive(Debug)]
pub(super) struct Dialect {
    /// Without it, what is open takes its default.
    pub detects: bool,
    pub is_worksheet: bool,
    pub encoding: Unmarked,
    pub delimiter: Option<u8>,
    quote: Option<u8>,
    escape: Option<u8>,
    pub trims: Option<bool>,
    pub skip: Option<usize>,
    pub header: Option<bool>,
    pub header_rows: Option<usize>,
    pub footer: Option<usize>,
    pub null_texts: Vec<String>,
    pub quoted_nulls: Option<bool>,
    pub keeps_empty_rows: bool,
    /// A short record's last fields are NULL.
    pub pads: bool,
    /// The case-folded names of the columns that identify a row.
    pub keys: Vec<String>,
}

/// The options that only a file of text has.
struct Written {
    encoding: Unmarked,
    delimiter: Option<u8>,
    quote: Option<u8>,
    escape: Option<u8>,
}

impl Written {
    const WORKSHEET: Self =
        Self { encoding: Unmarked::Given(UTF_8), delimiter: Some(b','), quote: Some(b'"'), escape: None };

    fn new(options: &mut Options, detects: bool) -> Result<Self> {
        options.rename("sep", "delim")?;
        let is_given = options.has("delim");
        let delimiter = options.character("delim", ",")?;
        let quote = options.character("quote", "\"")?;
        if delimiter.is_none() || delimiter == quote {
            return Err(options.error("option delim must be one character, other than the quote"));
        }
        Ok(Self {
            encoding: if detects { Unmarked::Guessed } else { Unmarked::Given(UTF_8) }.or_option(options)?,
            delimiter: delimiter.filter(|_| is_given || !detects),
            quote,
            escape: options.character("escape", "")?.filter(|&escape| Some(escape) != quote),
        })
    }
}

impl Dialect {
    pub fn new(options: &mut Options) -> Result<Self> {
        let is_worksheet = options.files.iter().any(|file| file.worksheet.is_some());
        let detects = options.flag("auto_detect")?.unwrap_or(true);
        let written = if is_worksheet { Written::WORKSHEET } else { Written::new(options, detects)? };
        let header_rows = options.count("header_rows")?;
        Ok(Self {
            detects,
            is_worksheet,
            encoding: written.encoding,
            delimiter: written.delimiter,
            quote: written.quote,
            escape: written.escape,
            trims: options.flag("trim")?,
            skip: options.count("skip")?,
            header: options.flag("header")?.or(header_rows.map(|rows| rows > 0)),
            header_rows,
            footer: options.count("footer")?,
            null_texts: options.texts("nullstr")?,
            quoted_nulls: if is_worksheet { Some(true) } else { options.flag("allow_quoted_nulls")? },
            keeps_empty_rows: options.flag("keep_empty_rows")?.unwrap_or(!detects),
            keys: options
                .targets
                .by_name
                .iter()
                .filter(|(_, it)| it.is_key)
                .map(|(name, _)| name.clone())
                .collect(),
            pads: options.flag("null_padding")?.unwrap_or(false),
        })
    }

    pub fn syntax(&self, delimiter: u8, trims: bool) -> Syntax {
        Syntax {
            delimiter,
            quote: self.quote.filter(|&quote| quote != delimiter),
            escape: self.escape,
            trims,
            is_worksheet: self.is_worksheet,
        }
    }
}
