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

impl Dialect {
    pub fn new(options: &mut Options) -> Result<Self> {
        options.rename("sep", "delim")?;
        let detects = options.flag("auto_detect")?.unwrap_or(true);
        let is_given = options.has("delim");
        let delimiter = options.character("delim", ",")?;
        let quote = options.character("quote", "\"")?;
        if delimiter.is_none() || delimiter == quote {
            return Err(options.error("option delim must be one character, other than the quote"));
        }
        let header_rows = options.count("header_rows")?;
        Ok(Self {
            detects,
            encoding: if detects { Unmarked::Guessed } else { Unmarked::Given(UTF_8) }.or_option(options)?,
            delimiter: delimiter.filter(|_| is_given || !detects),
            quote,
            escape: options.character("escape", "")?.filter(|&escape| Some(escape) != quote),
            trims: options.flag("trim")?,
            skip: options.count("skip")?,
            header: options.flag("header")?.or(header_rows.map(|rows| rows > 0)),
            header_rows,
            footer: options.count("footer")?,
            null_texts: options.texts("nullstr")?,
            quoted_nulls: options.flag("allow_quoted_nulls")?,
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
        }
    }
}
