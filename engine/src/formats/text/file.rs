//! A text file's content as UTF-8, whatever its compression and encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::sync::{Arc, OnceLock};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use flate2::bufread::GzDecoder;

use super::encoding::{self, Unmarked};
use crate::common::{Error, Result};
use crate::formats::findings::Findings;
use crate::formats::options::Options;

/// Enough for a byte-order mark or an XML declaration.
const HEAD_BYTES: usize = 256;
const READER_BYTES: usize = 256 * 1024;

#[derive(Debug)]
pub(crate) struct TextFile {
    pub path: String,
    /// As it is stored.
    pub size: u64,
    unmarked: Unmarked,
    guess: OnceLock<&'static Encoding>,
    findings: Findings,
}

/// The bytes of a file, without its compression.
enum Bytes {
    /// Kept apart, since a file can fill a buffer that has not been zeroed.
    Plain(File),
    Packed(&'static str, Box<dyn Read + Send>),
}

pub(crate) struct Text {
    file: Arc<TextFile>,
    bytes: Bytes,
    /// Read already, and not yet handed on.
    head: Vec<u8>,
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
            let (path, findings) = (found.path.clone(), options.findings.clone());
            let file = Arc::new(Self { path, size: found.size, unmarked, guess: OnceLock::new(), findings });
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
        let (mut bytes, mut head) = (Bytes::open(&self.path).map_err(unreadable)?, Vec::new());
        bytes.append(&mut head, HEAD_BYTES).map_err(unreadable)?;
        let known = encoding::of_start(&head, self.unmarked);
        let (known, mark_bytes) = known.map_err(|problem| Error::input(&self.path, 1, None, problem))?;
        head.drain(..mark_bytes);
        Ok(Text { file: self.clone(), bytes, head, state: known.map_or(State::Ascii, State::reading) })
    }

    fn guess(&self) -> io::Result<&'static Encoding> {
        let bytes = Bytes::open(&self.path)?;
        let guessed = *self.guess.get_or_init(|| encoding::guess(bytes));
        if guessed != UTF_8 {
            let name = guessed.name().to_lowercase();
            self.notice(format!(
                "it is not UTF-8, and is read as {name}; if its letters look wrong, give the option encoding"
            ));
        }
        Ok(guessed)
    }
}

fn bad_content(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

impl Bytes {
    /// Goes by the first bytes and not by the name, which may say anything.
    fn open(path: &str) -> io::Result<Self> {
        let (mut file, mut magic) = (File::open(path)?, Vec::new());
        (&file).take(4).read_to_end(&mut magic)?;
        file.rewind()?;
        Ok(match magic[..] {
            [0x1F, 0x8B, ..] => {
                Self::Packed("gzip", Box::new(GzipMembers(Some(GzDecoder::new(BufReader::new(file))))))
            }
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
                Self::Packed("zstd", Box::new(zstd::Decoder::new(file)?))
            }
            _ => Self::Plain(file),
        })
    }

    /// True if the file has ended.
    fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        buffer.reserve(wanted);
        let read = match self {
            Self::Plain(file) => file.take(wanted as u64).read_to_end(buffer),
            packed => packed.take(wanted as u64).read_to_end(buffer),
        };
        Ok(read? < wanted)
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Packed(kind, reader) => reader
                .read(buffer)
                .map_err(|cause| bad_content(format!("the {kind} file is cut short or damaged: {cause}"))),
        }
    }
}

/// Tapes and block devices pad a file with zeros, which the crate's decoder for several members refuses.
struct GzipMembers(Option<GzDecoder<BufReader<File>>>);

impl Read for GzipMembers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let rest = member.get_mut();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                rest.consume(zeros);
            }
            let has_more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_more).map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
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
        if let Bytes::Packed(kind, _) = self.bytes { Some(kind) } else { None }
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

    /// Adds the text of about `wanted` more bytes. True if the file has ended. UTF-8 is handed on unchecked, since
    /// each reader checks it where it knows the line. After an error the buffer ends at the fault.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        let start = buffer.len();
        buffer.append(&mut self.head);
        let at_end = self.bytes.append(buffer, wanted)?;
        if matches!(self.state, State::Ascii) && !buffer[start..].is_ascii() {
            let ascii = Encoding::ascii_valid_up_to(&buffer[start..]);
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
