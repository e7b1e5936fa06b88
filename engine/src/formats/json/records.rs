//! Finds a JSON file's records: objects that follow each other, or that stand in an array.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, ValueType};

use crate::error::{Error, Result};
use crate::formats::text::{TextFile, TextReader};

const MAX_DEPTH: u32 = 64;

pub(super) type Reader = JsonStreamReader<io::Chain<Cursor<&'static [u8]>, TextReader>>;

pub(super) enum Fault {
    Syntax(ReaderError),
    Content(String),
}

impl From<ReaderError> for Fault {
    fn from(cause: ReaderError) -> Self {
        Self::Syntax(cause)
    }
}

pub(super) struct Records {
    path: String,
    /// `None` after a fault, when it must not be asked again.
    reader: Option<Reader>,
    in_array: bool,
}

pub(super) fn line_of(reader: &Reader) -> u64 {
    reader.current_position(false).line_pos.map_or(0, |position| position.line) + 1
}

impl Records {
    pub fn open(file: &Arc<TextFile>) -> Result<Self> {
        let (path, file) = (&file.path, file.open()?.into_reader());
        let settings = ReaderSettings {
            allow_multiple_top_level: true,
            track_path: false,
            max_nesting_depth: Some(MAX_DEPTH),
            restrict_number_values: false,
            ..ReaderSettings::default()
        };
        // The reader insists on a first value, and a file may have none.
        let mut reader = JsonStreamReader::new_custom(Cursor::new(&b"[] "[..]).chain(file), settings);
        reader.skip_value().map_err(|cause| Error::input(path, 1, None, cause))?;
        Ok(Self { path: path.into(), reader: Some(reader), in_array: false })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Has `read` take the next object. False if there is none.
    pub fn read_next(&mut self, read: impl FnOnce(&mut Reader) -> Result<(), Fault>) -> Result<bool> {
        let Some(reader) = &mut self.reader else { return Ok(false) };
        let outcome =
            find_object(reader, &mut self.in_array).and_then(|found| found.then(|| read(reader)).transpose());
        let message = match outcome {
            Ok(read) => return Ok(read.is_some()),
            Err(Fault::Content(message)) => message,
            Err(Fault::Syntax(ReaderError::SyntaxError(error))) => {
                format!("it is not valid JSON: {}", error.kind)
            }
            Err(Fault::Syntax(ReaderError::MaxNestingDepthExceeded { .. })) => {
                format!("it has more than {MAX_DEPTH} levels of nesting")
            }
            Err(Fault::Syntax(ReaderError::IoError { error, .. })) => error.to_string(),
            Err(Fault::Syntax(other)) => other.to_string(),
        };
        let line = line_of(reader);
        self.reader = None;
        Err(Error::input(&self.path, line, None, message))
    }
}

fn find_object(reader: &mut Reader, in_array: &mut bool) -> Result<bool, Fault> {
    loop {
        match (reader.has_next()?.then(|| reader.peek()).transpose()?, *in_array) {
            (Some(ValueType::Object), _) => return Ok(true),
            (None, false) => return Ok(false),
            (None, true) => reader.end_array()?,
            (Some(ValueType::Array), false) => reader.begin_array()?,
            (Some(other), _) => {
                return Err(Fault::Content(format!(
                    "a record must be an object, and this is a JSON {other}"
                )));
            }
        }
        *in_array = !*in_array;
    }
}
