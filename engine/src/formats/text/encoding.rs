//! Which encoding a text file has.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use quick_xml::events::Event;

use crate::common::{Result, check_interrupt};
use crate::formats::options::Options;
use crate::formats::records::quote;

const CHUNK_BYTES: u64 = 256 * 1024;
const ESCAPE: u8 = 0x1B;
/// Any binary format has several zero bytes among so many. A text may have a stray one.
const FIRST_BYTES: usize = 256;
/// With so many different letters at stake, the detector has seen enough of a language.
const TELLING_LETTERS: usize = 4;
const SAMPLE_BYTES: usize = 256 * 1024;

/// What a file without a byte-order mark is taken for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Unmarked {
    Given(&'static Encoding),
    /// What its XML declaration says, or else UTF-8.
    AsDeclared,
    /// UTF-8, or else what the detector takes it for.
    Guessed,
}

impl Unmarked {
    /// The option `encoding` comes first.
    pub fn or_option(self, options: &mut Options) -> Result<Self> {
        let Some(label) = options.text("encoding")? else { return Ok(self) };
        let known = Encoding::for_label_no_replacement(label.replace("latin-", "latin").as_bytes());
        let unknown =
            || options.error(format!("there is no encoding {label}; give one such as windows-1250"));
        known.map(Self::Given).ok_or_else(unknown)
    }
}

/// The encoding if the first bytes settle it, and the length of the byte-order mark.
pub(super) fn of_start(
    head: &[u8],
    unmarked: Unmarked,
) -> Result<(Option<&'static Encoding>, usize), String> {
    if let Some((marked, length)) = Encoding::for_bom(head) {
        return Ok((Some(marked), length));
    }
    let known = match unmarked {
        Unmarked::Given(given) => Some(given),
        _ if head.iter().take(FIRST_BYTES).filter(|&&byte| byte == 0).count() > 1 => {
            let kinds = "it may be a spreadsheet, an archive, Parquet, or UTF-16, for which give encoding => 'utf-16le'";
            return Err(format!("the file has zero bytes, and so is no plain text; {kinds}"));
        }
        Unmarked::AsDeclared => Some(declared(head)?),
        Unmarked::Guessed => None,
    };
    Ok((known, 0))
}

fn declared(head: &[u8]) -> Result<&'static Encoding, String> {
    let head = String::from_utf8_lossy(head);
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(&head).read_event() else {
        return Ok(UTF_8);
    };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // Tools write UTF-16 there and then save as UTF-8. True UTF-16 would not have been legible here.
        Some(known) => Ok(known.output_encoding()),
        None => Err(format!("the declared encoding {label} is unknown; give the option encoding")),
    }
}

/// How far the text reads the same in every encoding that can be guessed. ISO-2022-JP is ASCII with escapes.
pub(super) fn undecided_length(bytes: &[u8]) -> usize {
    let ascii = if bytes.is_ascii() { bytes.len() } else { Encoding::ascii_valid_up_to(bytes) };
    memchr::memchr(ESCAPE, &bytes[..ascii]).unwrap_or(ascii)
}

#[derive(Debug, Clone)]
pub(super) struct Guess {
    pub encoding: &'static Encoding,
    /// The first that is not ASCII, by which a user can judge it.
    pub word: String,
}

impl Guess {
    /// The detector knows no code page of DOS or the Mac, and takes them for Windows-1252.
    fn unless_garbled<'a>(
        encoding: &'static Encoding,
        words: impl Iterator<Item = &'a str>,
    ) -> Result<Self, String> {
        let mut words = words.filter(|word| !word.is_ascii()).peekable();
        let word = words.peek().map_or(String::new(), |word| quote(word));
        match words.find(|word| encoding == WINDOWS_1252 && is_no_word(word)) {
            Some(odd) => Err(format!(
                "it is not UTF-8, and as windows-1252 it has {}; give the option encoding, such as 'macintosh', or convert it",
                quote(odd)
            )),
            None => Ok(Self { encoding, word }),
        }
    }
}

/// It has a control character, an accented capital after a small letter, or quotation marks between letters.
fn is_no_word(word: &str) -> bool {
    let letters: Vec<_> = word.chars().collect();
    word.contains(char::is_control)
        || letters
            .windows(2)
            .any(|pair| pair[0].is_lowercase() && pair[1].is_uppercase() && !pair[1].is_ascii())
        || letters
            .windows(3)
            .any(|run| run[0].is_alphabetic() && "„”".contains(run[1]) && run[2].is_lowercase())
}

/// Whether [`guess`] is certain to find UTF-8 in a file of which this is a part.
pub(super) fn shows_utf8(part: &[u8]) -> bool {
    let mut lines = part.split(|&byte| byte == b'\n' || byte == b'\r');
    // The first and the last may not be whole.
    lines.next_back();
    lines
        .skip(1)
        .any(|line| !line.is_ascii() && line.len() < CHUNK_BYTES as usize && str::from_utf8(line).is_ok())
}

/// One line that is valid UTF-8 and no ASCII shows UTF-8, in which the reader then reports any other.
pub(super) fn guess(bytes: impl Read) -> Result<Guess, String> {
    let mut bytes = BufReader::new(bytes);
    let mut chunk = Vec::new();
    let mut sample = Vec::new();
    loop {
        chunk.clear();
        // Ending with a line cuts no sequence in two. An error is left for the reader to meet.
        let _ = (&mut bytes).take(CHUNK_BYTES).read_to_end(&mut chunk);
        let _ = (&mut bytes).take(CHUNK_BYTES).read_until(b'\n', &mut chunk);
        if chunk.is_empty() || check_interrupt().is_err() {
            break;
        } else if undecided_length(&chunk) == chunk.len() {
            continue;
        }
        for line in chunk
            .split_inclusive(|&byte| byte == b'\n' || byte == b'\r')
            .filter(|line| undecided_length(line) < line.len())
        {
            // A very long line may end within a sequence.
            if !line.is_ascii()
                && str::from_utf8(line)
                    .err()
                    .is_none_or(|fault| fault.error_len().is_none() && fault.valid_up_to() > SAMPLE_BYTES)
            {
                return Ok(Guess { encoding: UTF_8, word: String::new() });
            } else if sample.len() < SAMPLE_BYTES || !line.is_ascii() && sample.is_ascii() {
                sample.extend(line);
            }
        }
    }
    detect(&sample)
}

/// On a few letters the detector errs, and takes `Bodø` for `Bodų`. So it must say the same of a file from Western Europe.
fn detect(sample: &[u8]) -> Result<Guess, String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(sample, true);
    let guesses = [Some(&b"fr"[..]), None].map(|country| detector.guess(country, Utf8Detection::Allow));
    let [western, anywhere] = guesses.map(|guess| guess.decode_without_bom_handling(sample).0);
    let words = |text| str::split(text, |it: char| it.is_ascii() && !it.is_ascii_alphabetic());
    let disputed: Vec<_> =
        words(&western).zip(words(&anywhere)).filter(|(one, other)| one != other).collect();
    let letters: HashSet<_> = anywhere.chars().filter(|it| !it.is_ascii()).collect();
    let telling = letters.into_iter().filter(|&letter| !western.contains(letter)).count();
    // A sign that stands by itself, such as `£`, says nothing of a language.
    match disputed.iter().find(|(word, _)| word.contains(char::is_alphabetic)) {
        _ if telling >= TELLING_LETTERS => Guess::unless_garbled(guesses[1], words(&anywhere)),
        None => Guess::unless_garbled(guesses[0], words(&western)),
        Some((one, other)) => {
            let [first, second] = guesses.map(|guess| guess.name().to_lowercase());
            let [one, other] = [one, other].map(|word| quote(word));
            Err(format!(
                "it is not UTF-8, and may have {one} or {other}; give encoding => '{first}' or '{second}'"
            ))
        }
    }
}
