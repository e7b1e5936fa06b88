//! Reading an object by ranges, several at once.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use object_store::ObjectMeta;
use parking_lot::Mutex;

use super::client::{Call, Client};
use super::seen::Seen;
use crate::io::file_system::ReadableFile;

const LEAST_RANGE: u64 = 256 << 10;
const MOST_RANGE: u64 = 8 << 20;
const MOST_AHEAD: u64 = 4;
/// For each open file.
const MOST_HELD: u64 = 64 << 20;

/// It is never further ahead than it has come, since many readers want only a file's first lines.
pub(super) struct ObjectStream {
    client: Arc<Client>,
    seen: Arc<Seen>,
    unread: Bytes,
    coming: VecDeque<Call<Bytes>>,
    /// How many bytes have come.
    come: u64,
    /// Where the ranges that have been asked for end.
    asked: u64,
    expected_end: u64,
}

impl ObjectStream {
    pub fn new(client: Arc<Client>, seen: Arc<Seen>, Range { start, end }: Range<u64>) -> Self {
        Self {
            client,
            seen,
            unread: Bytes::new(),
            coming: VecDeque::new(),
            come: 0,
            asked: start,
            expected_end: end,
        }
    }

    fn next_range(&mut self) -> io::Result<Bytes> {
        let Seen { object, start } = &*self.seen;
        let start = start.as_ref().filter(|_| self.asked == 0);
        if let Some(kept) = start.and_then(OnceLock::get) {
            self.asked = kept.len() as u64;
            return Ok(kept.clone());
        }
        if self.coming.is_empty() && self.asked >= self.expected_end {
            (self.come, self.expected_end) = (0, u64::MAX);
        }
        let last = object.size.min(self.expected_end);
        while (self.coming.len() as u64) < (self.come / 2 / MOST_RANGE).clamp(1, MOST_AHEAD)
            && self.asked < last
        {
            // Stores keep an object in such parts, and some must decode each part that a range touches.
            let end_of_part = (self.asked + 1).next_multiple_of(MOST_RANGE).min(last);
            let end = end_of_part.min(self.asked + self.come.max(LEAST_RANGE));
            self.coming.push_back(self.client.get_range(object, self.asked..end));
            self.asked = end;
        }
        let range = self.coming.pop_front().map(Call::wait).transpose()?.unwrap_or_default();
        start.into_iter().for_each(|start| _ = start.set(range.clone()));
        Ok(range)
    }
}

impl Read for ObjectStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = self.next_range()?;
            self.come += self.unread.len() as u64;
        }
        let count = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

pub(super) struct ObjectFile {
    client: Arc<Client>,
    object: ObjectMeta,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What a reader has announced. A small read within one of these fetches more of it.
    expected: Vec<Range<u64>>,
    /// The latest comes first.
    pieces: VecDeque<Piece>,
}

struct Piece {
    range: Range<u64>,
    coming: Option<Call<Bytes>>,
    content: Bytes,
}

impl ObjectFile {
    pub fn new(client: Arc<Client>, object: ObjectMeta) -> Self {
        Self { client, object, state: Mutex::default() }
    }

    fn ask_for(&self, range: Range<u64>) -> Piece {
        Piece {
            coming: Some(self.client.get_range(&self.object, range.clone())),
            range,
            content: Bytes::new(),
        }
    }
}

impl State {
    /// So that a piece of each expected range fits at once.
    fn piece_bytes(&self) -> u64 {
        (MOST_HELD / 2 / self.expected.len().max(1) as u64).clamp(LEAST_RANGE / 8, MOST_RANGE)
    }

    fn keep(&mut self, piece: Piece) {
        self.pieces.push_front(piece);
        let mut held = 0;
        self.pieces.retain(|piece| {
            held += piece.range.end - piece.range.start;
            held <= MOST_HELD
        });
    }
}

impl ReadableFile for ObjectFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.object.size)
    }

    fn expect(&self, mut ranges: Vec<Range<u64>>) {
        ranges.iter_mut().for_each(|range| range.end = range.end.min(self.object.size));
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        // Neighbours share a request.
        ranges.dedup_by(|next, last| {
            let joins = next.start <= last.end && next.end - last.start <= MOST_RANGE / 2;
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
        let mut state = self.state.lock();
        state.expected.clone_from(&ranges);
        let piece_bytes = state.piece_bytes();
        for range in ranges.into_iter().take((MOST_HELD / piece_bytes) as usize) {
            let first = range.start..range.end.min(range.start + piece_bytes);
            if !state
                .pieces
                .iter()
                .any(|known| known.range.start <= first.start && first.end <= known.range.end)
            {
                state.keep(self.ask_for(first));
            }
        }
    }

    fn read_exact_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let end = offset.saturating_add(buffer.len() as u64);
        if end > self.object.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut state = self.state.lock();
        while offset < end {
            let known = state.pieces.iter().position(|piece| piece.range.contains(&offset));
            let mut piece = known.and_then(|at| state.pieces.remove(at)).unwrap_or_else(|| {
                let within = state.expected.iter().rfind(|range| range.contains(&offset));
                let ahead = within.map_or(end, |range| range.end.min(offset + state.piece_bytes()));
                self.ask_for(offset..end.max(ahead))
            });
            if let Some(call) = piece.coming.take() {
                piece.content = call.wait()?;
            }
            let rest =
                piece.content.get((offset - piece.range.start) as usize..).filter(|rest| !rest.is_empty());
            let count = rest.ok_or(io::ErrorKind::UnexpectedEof)?.read(buffer)?;
            (offset, buffer) = (offset + count as u64, &mut buffer[count..]);
            state.keep(piece);
        }
        Ok(())
    }
}
