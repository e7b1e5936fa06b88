//! A text file's content as UTF-8, whatever its compression and encoding.

use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use parking_lot::Mutex;

use super::bytes::{Bytes, bad_content};
use super::encoding::{self, Guess, Unmarked};
use crate::common::{Error, Result};
use crate::formats::findings::Findings;
use crate::formats::options::Options;
use crate::formats::tallies::{Tallies, Tally};
use crate::formats::worksheet::Worksheet;
use crate::io::{FileSystem, Stream};

/// Enough for a byte-order mark or an XML declaration.
const HEAD_BYTES: usize = 256;
const SAMPLE_BYTES: usize = 128 * 1024;
const READER_BYTES: usize = 256 * 1024;

#[derive(Debug)]
pub(crate) struct TextFile {
    pub path: String,
    /// As it is stored.
    pub size: u64,
    /// The threads that share the file need just one pass for them.
    tallies: Mutex<Tallies>,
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
    /// How many of the stored bytes behind the mark have been handed on, and how many will probably be wanted.
    position: u64,
    expected_end: u64,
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
        for (part, found) in options.files.iter().enumerate() {
            let path = found.path.clone();
            let findings = options.findings.clone();
            let file = Arc::new(Self {
                path,
                size: found.size,
                tallies: Mutex::new(Tallies::of(options.tallies.get(&part).into_iter().flatten())),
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
        self.open_until(u64::MAX)
    }

    /// The mean length of the first lines. It is 0 after an error, which the reader will meet itself.
    pub fn line_bytes(self: &Arc<Self>) -> usize {
        let mut start = Vec::new();
        let _ = self.open_until(SAMPLE_BYTES as u64).map(|mut text| text.append(&mut start, SAMPLE_BYTES));
        let count = |end| memchr::memchr_iter(end, &start).count();
        start.len() / (count(b'\n').max(count(b'\r')) + 1)
    }

    pub(super) fn open_until(self: &Arc<Self>, expected_end: u64) -> Result<Text> {
        let unreadable = |cause| Error::io("read", &self.path, cause);
        let mut bytes = self.stream(0..expected_end).and_then(Bytes::open).map_err(unreadable)?;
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
            position: 0,
            expected_end,
            state: known.map_or(State::Ascii, State::reading),
        })
    }

    fn stream(&self, expected: Range<u64>) -> io::Result<Stream> {
        match &self.worksheet {
            Some(sheet) => Ok(Box::new(io::Cursor::new(sheet.text.slice(expected.start as usize..)))),
            None => self.fs.stream(&self.place, expected),
        }
    }

    /// `seen` is any part of the file. It spares a pass if it settles the matter.
    fn guess(&self, seen: &[u8]) -> io::Result<&'static Encoding> {
        if encoding::shows_utf8(seen) {
            return Ok(UTF_8);
        }
        let bytes = Bytes::open(self.stream(0..u64::MAX)?)?;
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
            State::Ascii => self.file.guess(&[]).map_err(|cause| self.error(1, cause)),
            State::Utf8 => Ok(UTF_8),
            State::Decoding(decoder) => Ok(decoder.encoding()),
        }
    }

    /// Whether passing over the start costs so little that threads should share the file.
    pub fn is_plain(&self) -> bool {
        self.compression().is_none() && !matches!(self.state, State::Decoding(_))
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    /// Goes on at the start of a line. The text must be plain so far.
    pub(super) fn seek(&mut self, position: u64) -> io::Result<()> {
        self.head.clear();
        self.bytes = Bytes::uncompressed(self.stored(position..self.expected_end)?);
        self.position = position;
        Ok(())
    }

    fn stored(&self, Range { start, end }: Range<u64>) -> io::Result<Stream> {
        let mark = self.mark_bytes as u64;
        self.file.stream(start + mark..end.saturating_add(mark))
    }

    /// A part of the file further on, unless it would have to be decoded.
    pub(super) fn plain_bytes(&self, range: Range<u64>) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        if !self.is_plain() || self.file.worksheet.is_some() {
            return Ok(None);
        }
        self.stored(range.clone())?.take(range.end - range.start).read_to_end(&mut bytes)?;
        let is_settled =
            matches!(self.state, State::Utf8) || encoding::undecided_length(&bytes) == bytes.len();
        // The reader meets a failed guess itself, where it knows the line.
        Ok((is_settled || self.file.guess(&bytes).is_ok_and(|guess| guess == UTF_8)).then_some(bytes))
    }

    /// Of a plain file.
    pub fn tally(&self, range: Range<u64>, quote: Option<u8>) -> io::Result<Tally> {
        Tally::of(self.stored(range.start..range.end + 1)?, range, quote)
    }

    pub(super) fn tally_before(&self, position: u64, quote: Option<u8>) -> io::Result<Tally> {
        let mut tallies = self.file.tallies.lock();
        let known = tallies.latest(position).0;
        let stream = self.stored(known..position + 1)?;
        // Each chunk is noted, for the threads whose shares come earlier.
        Tally::by_chunks(stream, known..position, quote, |chunk, tally| tallies.add(chunk, tally))?;
        Ok(tallies.latest(position).1)
    }

    /// Adds the text of `wanted` more bytes. True if the file has ended. UTF-8 is handed on unchecked, since
    /// each reader checks it where it knows the line. After an error the buffer ends at the fault.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        let start = buffer.len();
        buffer.extend(self.head.drain(..wanted.min(self.head.len())));
        let at_end = self.bytes.append(buffer, wanted - (buffer.len() - start))?;
        self.position += (buffer.len() - start) as u64;
        if matches!(self.state, State::Ascii)
            && let ascii = encoding::undecided_length(&buffer[start..])
            && start + ascii < buffer.len()
        {
            self.state = State::reading(
                self.file.guess(&buffer[start..]).inspect_err(|_| buffer.truncate(start + ascii))?,
            );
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
