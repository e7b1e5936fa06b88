//! Parsing one JSON value. Python and DuckDB write `NaN` and `Infinity` as bare words, which are taken too,
//! as are the comments and trailing commas that people type.

use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, SyntaxErrorKind};

const MAX_DEPTH: u32 = 64;

/// For the parser, each word is a number that is far beyond any other.
const WORDS: [(&str, &str); 3] = [("NaN", "0e99991"), ("Infinity", "1e99991"), ("-Infinity", "-1e99991")];

pub(super) type Reader<'a> = JsonStreamReader<&'a [u8]>;

pub(super) enum Fault {
    /// Of this record alone.
    Record(String),
    /// Nothing more can be read.
    Limit(String),
}

impl From<ReaderError> for Fault {
    fn from(cause: ReaderError) -> Self {
        Self::Record(match cause {
            ReaderError::SyntaxError(error) => format!("it is not valid JSON: {}", in_words(error.kind)),
            ReaderError::MaxNestingDepthExceeded { .. } => {
                format!("it has more than {MAX_DEPTH} levels of nesting")
            }
            ReaderError::IoError { error, .. } => error.to_string(),
            other => other.to_string(),
        })
    }
}

/// The parser has only a name for each, such as `MissingComma`.
fn in_words(kind: SyntaxErrorKind) -> String {
    let name = kind.to_string().replace("NotEnabled", "").replace("Json", "Text");
    let words: String =
        name.chars().flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain([it])).collect();
    words.trim().to_lowercase()
}

/// Has `read` take the value, after which the text must end.
pub(super) fn parse(text: &[u8], read: impl FnOnce(&mut Reader) -> Result<(), Fault>) -> Result<(), Fault> {
    let settings = ReaderSettings {
        track_path: false,
        allow_comments: true,
        allow_trailing_comma: true,
        max_nesting_depth: Some(MAX_DEPTH),
        restrict_number_values: false,
        ..ReaderSettings::default()
    };
    let mut reader = JsonStreamReader::new_custom(text, settings);
    read(&mut reader)?;
    Ok(reader.consume_trailing_whitespace()?)
}

pub(super) fn spell_out_words(mut text: &[u8]) -> Vec<u8> {
    let mut spelt = Vec::with_capacity(text.len());
    let mut in_text = false;
    while let Some(&first) = text.first() {
        let (length, new) = match WORDS.iter().find(|(word, _)| !in_text && text.starts_with(word.as_bytes()))
        {
            Some((word, number)) => (word.len(), number.as_bytes()),
            None if first == b'\\' && text.len() > 1 => (2, &text[..2]),
            None => (1, &text[..1]),
        };
        in_text ^= first == b'"';
        spelt.extend(new);
        text = &text[length..];
    }
    spelt
}

/// The word that a number stands for, if any.
pub(super) fn word(number: &str) -> Option<&'static str> {
    WORDS.iter().find(|(_, stand_in)| *stand_in == number).map(|(word, _)| *word)
}

/// The text as the file has it.
pub(super) fn as_written(text: &[u8]) -> String {
    WORDS
        .iter()
        .fold(String::from_utf8_lossy(text).into_owned(), |text, (word, number)| text.replace(number, word))
}
