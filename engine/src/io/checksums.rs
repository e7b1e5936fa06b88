//! Verifying every byte that is read from a file, however little of the file is read.
//!
//! A file is cut into blocks, and each block has a 64-bit XXH3. A [`VerifiedFile`] fetches whole blocks, and gives out
//! no byte of one that fails its checksum. It checks at each read, so damage to a file that is in use gives no wrong value.

use std::collections::VecDeque;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem};

use bytes::Bytes;
use parking_lot::Mutex;
use twox_hash::XxHash3_64;

use super::file_system::ReadableFile;

/// Part of the stored format.
const BLOCK_BYTES: u64 = 32 * 1024;
/// A reader of Parquet takes turns among columns, and goes on in the block where it left each.
const RECENT_BLOCKS: usize = 64;
const HEX_DIGITS: usize = 16;

/// The checksums of a file's first bytes.
#[derive(Debug, Clone)]
pub(crate) struct Checksums {
    bytes: u64,
    blocks: Arc<[u64]>,
}

impl Checksums {
    pub fn to_hex(&self) -> String {
        self.blocks.iter().map(|checksum| format!("{checksum:0HEX_DIGITS$x}")).collect()
    }

    /// `None` unless the text has one checksum for each block of so many bytes.
    pub fn from_hex(text: &str, bytes: u64) -> Option<Self> {
        let parse = |start: usize| u64::from_str_radix(text.get(start..start + HEX_DIGITS)?, 16).ok();
        let blocks: Arc<[u64]> = (0..text.len()).step_by(HEX_DIGITS).map(parse).collect::<Option<_>>()?;
        (blocks.len() as u64 == bytes.div_ceil(BLOCK_BYTES)).then_some(Self { bytes, blocks })
    }
}

/// Computes the checksums of content that comes in pieces of any size.
#[derive(Default)]
pub(crate) struct BlockHasher {
    bytes: u64,
    full_blocks: Vec<u64>,
    open_block: XxHash3_64,
}

impl BlockHasher {
    pub fn write(&mut self, mut content: &[u8]) {
        while !content.is_empty() {
            let room = (BLOCK_BYTES - self.bytes % BLOCK_BYTES) as usize;
            let (piece, rest) = content.split_at(room.min(content.len()));
            self.open_block.write(piece);
            self.bytes += piece.len() as u64;
            if piece.len() == room {
                self.full_blocks.push(mem::take(&mut self.open_block).finish());
            }
            content = rest;
        }
    }

    pub fn checksums(&self) -> Checksums {
        let last = (!self.bytes.is_multiple_of(BLOCK_BYTES)).then(|| self.open_block.finish());
        Checksums { bytes: self.bytes, blocks: self.full_blocks.iter().copied().chain(last).collect() }
    }
}

/// A file as far as its checksums cover it.
pub(crate) struct VerifiedFile {
    file: Box<dyn ReadableFile>,
    checksums: Checksums,
    /// By number, with the latest first.
    recent: Mutex<VecDeque<(u64, Bytes)>>,
    is_altered: AtomicBool,
    failure: Mutex<Option<io::Error>>,
}

impl VerifiedFile {
    pub fn new(file: Box<dyn ReadableFile>, checksums: Checksums) -> Self {
        Self {
            file,
            checksums,
            recent: Mutex::default(),
            is_altered: AtomicBool::new(false),
            failure: Mutex::default(),
        }
    }

    pub fn size(&self) -> u64 {
        self.checksums.bytes
    }

    /// Whether a read has failed a checksum. A decoder passes such an error on only as text.
    pub fn is_altered(&self) -> bool {
        self.is_altered.load(Ordering::Relaxed)
    }

    /// Why the store could not give a block, which says nothing against the file.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.failure.lock().take()
    }

    pub fn expect(&self, ranges: impl Iterator<Item = Range<u64>>) {
        let blocks = |range: Range<u64>| {
            range.start - range.start % BLOCK_BYTES..range.end.next_multiple_of(BLOCK_BYTES).min(self.size())
        };
        self.file.expect(ranges.map(blocks).collect());
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.end > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut content = Vec::with_capacity((range.end - range.start) as usize);
        let mut position = range.start;
        while position < range.end {
            let piece = self.rest_of_block(position)?;
            let count = (piece.len() as u64).min(range.end - position);
            content.extend_from_slice(&piece[..count as usize]);
            position += count;
        }
        Ok(content.into())
    }

    /// From a position to the end of its block. It is empty past the end of the file.
    pub fn rest_of_block(&self, position: u64) -> io::Result<Bytes> {
        if position >= self.size() {
            return Ok(Bytes::new());
        }
        let number = position / BLOCK_BYTES;
        let mut recent = self.recent.lock();
        let known = recent.iter().position(|(known, _)| *known == number).and_then(|at| recent.remove(at));
        let block = known.map_or_else(|| self.fetch(number), |(_, block)| Ok(block))?;
        recent.truncate(RECENT_BLOCKS - 1);
        recent.push_front((number, block.clone()));
        Ok(block.slice((position % BLOCK_BYTES) as usize..))
    }

    fn fetch(&self, number: u64) -> io::Result<Bytes> {
        let start = number * BLOCK_BYTES;
        let mut block = vec![0; BLOCK_BYTES.min(self.size() - start) as usize];
        self.file
            .read_exact_at(start, &mut block)
            .map_err(|cause| self.failure.lock().insert(cause).kind())?;
        if XxHash3_64::oneshot(&block) != self.checksums.blocks[number as usize] {
            self.is_altered.store(true, Ordering::Relaxed);
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(block.into())
    }
}
