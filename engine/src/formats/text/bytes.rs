//! The bytes of a file, without its compression.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

use crate::common::check_interrupt;
use crate::io::Stream;

/// `orders.csv` for `orders.csv.gz`.
pub(crate) fn without_compression(path: &str) -> &str {
    let is_compression =
        |extension: &str| ["gz", "gzip", "zst", "zstd"].contains(&&*extension.to_ascii_lowercase());
    path.rsplit_once('.').filter(|(_, extension)| is_compression(extension)).map_or(path, |(rest, _)| rest)
}

pub(super) struct Bytes {
    pub compression: Option<&'static str>,
    stream: Stream,
}

impl Bytes {
    /// Goes by the first bytes and not by the name, which may say anything.
    pub fn open(mut file: Stream) -> io::Result<Self> {
        let mut magic = Vec::new();
        (&mut file).take(4).read_to_end(&mut magic)?;
        let whole: Stream = Box::new(io::Cursor::new(magic.clone()).chain(file));
        let (compression, stream): (_, Stream) = match magic[..] {
            [0x1F, 0x8B, ..] => {
                (Some("gzip"), Box::new(GzipMembers(Some(GzDecoder::new(BufReader::new(whole))))))
            }
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
                (Some("zstd"), Box::new(zstd::Decoder::new(whole)?))
            }
            _ => (None, whole),
        };
        Ok(Self { compression, stream })
    }

    pub fn uncompressed(stream: Stream) -> Self {
        Self { compression: None, stream }
    }

    /// True if the file has ended.
    pub fn append(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> io::Result<bool> {
        check_interrupt().map_err(io::Error::other)?;
        if buffer.capacity() - buffer.len() < wanted {
            // Growing in place would copy the unused room too.
            let mut larger = Vec::with_capacity((buffer.len() + wanted).max(2 * buffer.capacity()));
            larger.extend_from_slice(buffer);
            *buffer = larger;
        }
        let read = (&mut self.stream).take(wanted as u64).read_to_end(buffer);
        Ok(read.map_err(|cause| self.explain(cause))? < wanted)
    }

    pub fn into_stream(self) -> Stream {
        self.stream
    }

    fn explain(&self, cause: io::Error) -> io::Error {
        match self.compression {
            Some(kind) => bad_content(format!("the {kind} file is cut short or damaged: {cause}")),
            None => cause,
        }
    }
}

pub(super) fn bad_content(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// Tapes and block devices pad a file with zeros, which the crate's decoder for several members refuses.
struct GzipMembers(Option<GzDecoder<BufReader<Stream>>>);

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
