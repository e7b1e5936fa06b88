//! Which encoding a text file has.

use std::io::{BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::options::Options;
use crate::error::Result;

const CHUNK_BYTES: u64 = 256 * 1024;
const SAMPLE_BYTES: usize = 256 * 1024;

/// What a file without a byte-order mark is taken for.
#[derive(Debug, Clone, Copy)]
pub(super) enum Unmarked {
    Given(&'static Encoding),
    /// What its XML declaration says, or else UTF-8.
    AsDeclared,
    /// UTF-8 or Windows-1252, as its bytes tell.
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
    if let Some(kind) = other_kind(head) {
        return Err(format!("the file is {kind}"));
    }
    if let Some((marked, length)) = Encoding::for_bom(head) {
        return Ok((Some(marked), length));
    }
    let known = match (unmarked, head) {
        (Unmarked::Given(given), _) => Some(given),
        (_, [1..=127, 0, 1..=255, 0, ..]) => Some(UTF_16LE),
        (_, [0, 1..=127, 0, 1..=255, ..]) => Some(UTF_16BE),
        (Unmarked::AsDeclared, _) => Some(declared(head)?),
        (Unmarked::Guessed, _) => None,
    };
    Ok((known, 0))
}

/// What people mistake for a text file.
fn other_kind(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => "a ZIP archive or a spreadsheet, not text; unpack it, or save it as CSV",
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "a spreadsheet, not text; save it as CSV",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "Parquet, not text; use read_parquet",
        [0xFD, b'7', b'z', ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            "compressed with xz or bzip2; unpack it, or use gzip or zstd"
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => "UTF-32; save it as UTF-8 or UTF-16",
        _ => return None,
    })
}

fn declared(head: &[u8]) -> Result<&'static Encoding, String> {
    let head = String::from_utf8_lossy(head);
    let declaration = head.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|text| text.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    let Some(label) = label else { return Ok(UTF_8) };
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        // Tools write UTF-16 there and then save as UTF-8. True UTF-16 would not have been legible here.
        Some(known) => Ok(known.output_encoding()),
        None => Err(format!("the declared encoding {label} is unknown; give the option encoding")),
    }
}

/// One valid sequence of several bytes shows UTF-8, in which the reader then reports any other. Of the older
/// encodings only Windows-1252 is taken unasked, since they cannot be told apart for certain.
pub(super) fn guess(bytes: impl Read) -> Result<&'static Encoding, String> {
    let (mut bytes, mut chunk, mut sample) = (BufReader::new(bytes), Vec::new(), Vec::new());
    loop {
        chunk.clear();
        // Ending with a line cuts no sequence in two. An error is left for the reader to meet.
        let _ = (&mut bytes).take(CHUNK_BYTES).read_to_end(&mut chunk);
        let _ = (&mut bytes).take(CHUNK_BYTES).read_until(b'\n', &mut chunk);
        if chunk.is_empty() {
            break;
        } else if chunk.is_ascii() {
            continue;
        } else if chunk.utf8_chunks().any(|part| shows_utf_8(part.valid().as_bytes())) {
            return Ok(UTF_8);
        }
        if sample.len() < SAMPLE_BYTES {
            sample.extend(
                chunk.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii()).flatten(),
            );
        }
    }
    if sample.is_empty() {
        return Ok(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, true);
    // A western domain makes the detector want real evidence for anything else.
    let likely = detector.guess(Some(b"fr"), Utf8Detection::Deny);
    let [as_likely, as_western] = [likely, WINDOWS_1252].map(|it| it.decode_without_bom_handling(&sample).0);
    let other = match as_likely == as_western {
        true if sample.windows(3).any(is_mac_or_dos_letter) => {
            "'macintosh'; a DOS file must be converted".into()
        }
        true => return Ok(WINDOWS_1252),
        false => format!("'{}'", likely.name().to_lowercase()),
    };
    Err(format!(
        "the text is not UTF-8, and does not look like Windows-1252; give the option, perhaps encoding => {other}"
    ))
}

/// In Windows-1252, `JOSÉ’S` and `Gruß…` are valid UTF-8 by chance.
fn shows_utf_8(valid: &[u8]) -> bool {
    let is_chance =
        |bytes: &&[u8]| matches!(bytes, [b'A'..=b'Z', b'A'..=b'Z', 0xC9] | [_, b'a'..=b'z', 0xDF]);
    valid.iter().filter(|&&byte| byte >= 0xC0).count() > valid.windows(3).filter(is_chance).count()
}

/// The detector knows neither. Their accented letters would be capitals and signs within a word, as in `K”ln`.
fn is_mac_or_dos_letter(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [b'a'..=b'z', 0x8A | 0x8C | 0x8E | 0x9F, _]
            | [b'A'..=b'Z' | b'a'..=b'z', 0x81..=0x84 | 0x86..=0x89 | 0x8B | 0x8D | 0x8F | 0x90 | 0x94 | 0x9F, b'a'..=b'z']
    )
}
