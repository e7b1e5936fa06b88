//! A text file's content as UTF-8, whatever its compression and encoding.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use parking_lot::Mutex;

use super::bytes::{Bytes, bad_content};
use super::encoding::{self, Guess, Unmarked};
use crate::common::{Error, Result};
use crate::formats::findings::Findings;
use crate::formats::options::Options;
use crate::formats::worksheet::Worksheet;
use crate::io::{FileSystem, Stream};

/// Enough for a byte-order mark or an XML declaration.
const HEAD_BYTES: usize = 256;
const READER_BYTES: usize = 256 * 1024;

#[derive(Debug)]
pub(crate) struct TextFile {
    pub path: String,
    /// As it is stored.
    pub size: u64,
    /// The line at each position where a record is known to start. Only a pass from the top can find those, and the
    /// threads that share the file thus need just one.
    pub(super) record_starts: Mutex<BTreeMap<u64, u64>>,
    fs: Arc<dyn FileSystem>,
    place: PathBuf,
    pub(in crate::formats) worksheet: Option<Arc<Worksheet>>,
    unmarked: Unmarked,
    guess: OnceLock<Result<Guess, String>>,
    pub(in crate::formats) findings: Findings,
}

pub(crate) struct Text {
    file: Arc<TextFile>,
    bytes: Bytes,
    /// Read already, and not yet handed on.
    head: Vec<u8>,
    /// The length of the byte-order mark, which is no part of the text.
    mark_bytes: usize,
    state: State,
}

enum State {
    /// Nothing so far has told the encoding. A plain file thus needs no pass of its own.
    Ascii,
    Utf8,
    Decoding(Decoder),
}

impl TextFile {
    /// The files that the options' paths stand for.
    pub fn all(options: &Options, unmarked: Unmarked) -> Result<Vec<Arc<Self>>> {
        let mut files = Vec::new();
        for found in &options.files {
            let path = found.path.clone();
            let findings = options.findings.clone();
            let file = Arc::new(Self {
                path,
                size: found.size,
                record_starts: Mutex::default(),
                fs: found.fs.clone(),
                place: found.place.clone(),
                worksheet: found.worksheet.clone(),
                unmarked,
                guess: OnceLock::new(),
                findings,
            });
            if file.must_look_ahead() {
                file.open()?.encoding()?;
            }
            files.push(file);
        }
        Ok(files)
    }

    pub fn must_look_ahead(&self) -> bool {
        self.findings.come_first
    }

    pub fn notice(&self, message: impl std::fmt::Display) {
        self.findings.notice(format!("{}: {message}", self.path));
    }

    pub fn open(self: &Arc<Self>) -> Result<Text> {
        let unreadable = |cause| Error::io("read", &self.path, cause);
        let mut bytes = self.bytes().map_err(unreadable)?;
        let mut head = Vec::new();
        bytes.append(&mut head, HEAD_BYTES).map_err(unreadable)?;
        let known = encoding::of_start(&head, self.unmarked);
        let (known, mark_bytes) = known.map_err(|problem| Error::input(&self.path, 1, None, problem))?;
        head.drain(..mark_bytes);
        Ok(Text {
            file: self.clone(),
            bytes,
            head,
            mark_bytes,
            state: known.map_or(State::Ascii, State::reading),
        })
    }

    fn bytes(&self) -> io::Result<Bytes> {
        Bytes::open(self.stream(0)?)
    }

    fn stream(&self, start: u64) -> io::Result<Stream> {
        match &self.worksheet {
            Some(sheet) => Ok(Box::new(io::Cursor::new(sheet.text.slice(start as usize..)))),
            None => self.fs.stream(&self.place, start),
        }
    }

    fn guess(&self) -> io::Result<&'static Encoding> {
        let bytes = self.bytes()?;
        let Guess { encoding: guessed, word } =
            self.guess.get_or_init(|| encoding::guess(bytes.into_stream())).clone().map_err(bad_content)?;
        if guessed != UTF_8 {
            let name = guessed.name().to_lowercase();
            self.notice(format!(
                "it is not UTF-8, and is read as {name}; if {word} looks wrong, give the option encoding"
            ));
        }
        Ok(guessed)
    }
}

impl State {
    fn reading(encoding: &'static Encoding) -> Self {
        if encoding == UTF_8 {
            Self::Utf8
        } else {
            Self::Decoding(encoding.new_decoder_without_bom_handling())
        }
    }
}

impl Text {
    pub fn compression(&self) -> Option<&'static str> {
        self.bytes.compression
    }

    /// Reads the whole file, if it is all ASCII.
    pub fn encoding(&self) -> Result<&'static Encoding> {
        match &self.state {
            State::Ascii => self.file.guess().map_err(|cause| self.error(1, cause)),
            State::Utf8 => Ok(UTF_8),
            State::Decoding(decoder) => Ok(decoder.encoding()),
        }
    }

    /// Whether passing over the start costs so little that threads should share the file.
    pub fn is_plain(&self) -> bool {
        self.compression().is_none() && !matches!(self.state, State::Decoding(_))
    }

    /// Goes on at a position in the text. Up to there it must be plain.
    pub fn seek(&mut self, position: u64) -> io::Result<()> {
        self.head.clear();
        self.bytes = Bytes::uncompressed(self.file.stream(position + self.mark_bytes as u64)?);
        Ok(())
    }

    /// Adds the text of about `wanted` more bytes. True if the file has ended. UTF-8 is handed on unchecked, since
    /// each reader checks it where it knows the line. After an error the buffer ends at the fault.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        let start = buffer.len();
        buffer.append(&mut self.head);
        let at_end = self.bytes.append(buffer, wanted)?;
        if matches!(self.state, State::Ascii)
            && let ascii = encoding::undecided_length(&buffer[start..])
            && start + ascii < buffer.len()
        {
            self.state = State::reading(self.file.guess().inspect_err(|_| buffer.truncate(start + ascii))?);
        }
        if let State::Decoding(decoder) = &mut self.state {
            let encoded = buffer.split_off(start);
            let room = decoder.max_utf8_buffer_length_without_replacement(encoded.len()).unwrap_or(0);
            buffer.resize(start + room, 0);
            let (outcome, _, written) =
                decoder.decode_to_utf8_without_replacement(&encoded, &mut buffer[start..], at_end);
            buffer.truncate(start + written);
            if outcome != DecoderResult::InputEmpty {
                return Err(bad_content(format!("the text is not valid {}", decoder.encoding().name())));
            }
        }
        Ok(at_end)
    }

    /// For a failure of [`Self::append`].
    pub fn error(&self, line: u64, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::InvalidData => Error::input(&self.file.path, line, None, cause),
            _ => Error::io("read", &self.file.path, cause),
        }
    }

    pub fn into_reader(self) -> TextReader {
        TextReader { text: self, buffer: Vec::new(), position: 0, at_end: false, failure: None }
    }
}

/// For parsers that pull their input.
pub(crate) struct TextReader {
    text: Text,
    buffer: Vec<u8>,
    position: usize,
    at_end: bool,
    /// Held back until the text before it is read, so that the parser knows the line.
    failure: Option<io::Error>,
}

impl BufRead for TextReader {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.position == self.buffer.len() && !self.at_end {
            self.failure.take().map_or(Ok(()), Err)?;
            self.buffer.clear();
            self.position = 0;
            match self.text.append(&mut self.buffer, READER_BYTES) {
                Ok(at_end) => self.at_end = at_end,
                Err(failure) => self.failure = Some(failure),
            }
        }
        Ok(&self.buffer[self.position..])
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
