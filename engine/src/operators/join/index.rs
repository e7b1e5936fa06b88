//! Finds the held rows whose keys equal a streamed row's. A key with a NULL equals none.

use std::ops::Range;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use datafusion::arrow::buffer::{NullBuffer, ScalarBuffer};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::exec_err;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;

/// The end of a chain.
const NONE: u32 = u32::MAX;
/// Bounds a result batch when rows have many partners.
const MAX_PAIRS: usize = 64 * 1024;

/// Chains of rows, one for each bucket.
pub(super) struct Index {
    keys: Vec<Key>,
    addressing: Addressing,
    heads: Vec<u32>,
    links: Vec<Link>,
}

enum Addressing {
    /// One integer key with few gaps. Its distance from the lowest is its bucket, so a chain holds one key.
    Direct {
        lowest: i64,
    },
    Hashed,
}

#[derive(Clone, Copy)]
struct Link {
    next: u32,
    /// The high half of the row's hash, which rules out most other keys in its chain.
    tag: u32,
}

enum Key {
    Integers(ScalarBuffer<i64>),
    Texts(StringViewArray),
}

/// Rows that match, in the order of the streamed ones.
#[derive(Clone, Default)]
pub(super) struct Pairs {
    pub held: Vec<u32>,
    pub streamed: Vec<u32>,
}

/// How far the search for one batch's partners has come.
pub(super) struct Probe {
    keys: Vec<Key>,
    /// The start of each row's chain, and its tag.
    starts: Vec<Link>,
    next_row: usize,
}

impl Index {
    pub fn new(arrays: Vec<ArrayRef>) -> Result<Self> {
        let (rows, keys, nulls) = (arrays[0].len(), to_keys(&arrays)?, any_null(&arrays));
        if rows >= NONE as usize {
            return exec_err!("a join cannot hold more than {NONE} rows");
        }
        let is_valid = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
        let mut index = Self { keys, addressing: Addressing::Hashed, heads: Vec::new(), links: Vec::new() };
        let mut buckets = (2 * rows).next_power_of_two();
        if let [Key::Integers(values)] = &index.keys[..] {
            let valid = (0..rows).filter(is_valid).map(|row| values[row]);
            if let (Some(lowest), Some(highest)) = (valid.clone().min(), valid.max())
                && highest.abs_diff(lowest) < 32 * rows as u64 + 4096
                && highest.abs_diff(lowest) < (1 << 20).max(4 * rows as u64)
            {
                (index.addressing, buckets) =
                    (Addressing::Direct { lowest }, highest.abs_diff(lowest) as usize + 1);
            }
        }
        index.heads = vec![NONE; buckets];
        index.links = vec![Link { next: NONE, tag: 0 }; rows];
        let addresses = index.addresses(&arrays, &index.keys)?;
        // Backwards, so that each chain is in the rows' order.
        for row in (0..rows).rev().filter(is_valid) {
            let (bucket, tag) = index.split(addresses[row]);
            index.links[row] = Link { next: std::mem::replace(&mut index.heads[bucket], row as u32), tag };
        }
        Ok(index)
    }

    pub fn probe(&self, arrays: Vec<ArrayRef>) -> Result<Probe> {
        let keys = to_keys(&arrays)?;
        let start = |address| {
            let (bucket, tag) = self.split(address);
            Link { next: self.heads.get(bucket).copied().unwrap_or(NONE), tag }
        };
        let mut starts: Vec<_> = self.addresses(&arrays, &keys)?.into_iter().map(start).collect();
        if let Some(nulls) = any_null(&arrays) {
            (!nulls.inner()).set_indices().for_each(|row| starts[row].next = NONE);
        }
        Ok(Probe { keys, starts, next_row: 0 })
    }

    fn addresses(&self, arrays: &[ArrayRef], keys: &[Key]) -> Result<Vec<u64>> {
        if let (Addressing::Direct { lowest }, [Key::Integers(values)]) = (&self.addressing, keys) {
            return Ok(values.iter().map(|value| value.wrapping_sub(*lowest) as u64).collect());
        }
        let mut hashes = vec![0; arrays[0].len()];
        // Not the shuffle's seed, under which the keys of one bucket share their low bits.
        create_hashes(arrays, &RandomState::with_seed(0x6A6F_696E), &mut hashes)?;
        Ok(hashes)
    }

    /// The bucket, which may lie past the end, and the tag.
    #[inline]
    fn split(&self, address: u64) -> (usize, u32) {
        match self.addressing {
            Addressing::Direct { .. } => (usize::try_from(address).unwrap_or(usize::MAX), 0),
            Addressing::Hashed => (address as usize & (self.heads.len() - 1), (address >> 32) as u32),
        }
    }
}

impl Probe {
    pub fn is_done(&self) -> bool {
        self.next_row == self.starts.len()
    }

    /// The next streamed rows, and all their pairs.
    pub fn next_pairs(&mut self, index: &Index) -> (Range<usize>, Pairs) {
        let first_row = self.next_row;
        let capacity = 2 * (self.starts.len() - first_row);
        let mut pairs = Pairs { held: Vec::with_capacity(capacity), streamed: Vec::with_capacity(capacity) };
        for start in &self.starts[first_row..] {
            let mut held = start.next;
            while let Some(link) = index.links.get(held as usize) {
                if link.tag == start.tag {
                    pairs.push(held, self.next_row as u32);
                }
                held = link.next;
            }
            self.next_row += 1;
            if pairs.held.len() >= MAX_PAIRS {
                break;
            }
        }
        for keys in
            index.keys.iter().zip(&self.keys).filter(|_| matches!(index.addressing, Addressing::Hashed))
        {
            match keys {
                (Key::Integers(held), Key::Integers(streamed)) => {
                    pairs.retain(|_, h, s| held[h] == streamed[s])
                }
                (Key::Texts(held), Key::Texts(streamed)) => {
                    pairs.retain(|_, h, s| held.value(h) == streamed.value(s))
                }
                _ => pairs = Pairs::default(),
            }
        }
        (first_row..self.next_row, pairs)
    }
}

impl Pairs {
    #[inline]
    pub fn push(&mut self, held: u32, streamed: u32) {
        self.held.push(held);
        self.streamed.push(streamed);
    }

    /// `keep` gets a pair's position, its held row and its streamed row.
    pub fn retain(&mut self, keep: impl Fn(usize, usize, usize) -> bool) {
        let mut kept = 0;
        for position in 0..self.held.len() {
            let (held, streamed) = (self.held[position], self.streamed[position]);
            (self.held[kept], self.streamed[kept]) = (held, streamed);
            kept += usize::from(keep(position, held as usize, streamed as usize));
        }
        self.held.truncate(kept);
        self.streamed.truncate(kept);
    }
}

fn to_keys(arrays: &[ArrayRef]) -> Result<Vec<Key>> {
    let key = |array: &ArrayRef| match array.as_string_view_opt() {
        Some(texts) => Ok(Key::Texts(texts.clone())),
        None => {
            Ok(Key::Integers(cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone()))
        }
    };
    arrays.iter().map(key).collect()
}

fn any_null(arrays: &[ArrayRef]) -> Option<NullBuffer> {
    arrays.iter().fold(None, |nulls, array| NullBuffer::union(nulls.as_ref(), array.nulls()))
}
