//! Finds the held rows whose keys equal a streamed row's. A key with a NULL equals none, unless NULLs are held.

use std::ops::Range;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::exec_err;
use datafusion::error::Result;

use super::keys::Keys;

/// In place of a row.
pub(super) const NONE: u32 = u32::MAX;
/// Bounds a result batch when rows have many partners.
pub(super) const MAX_PAIRS: usize = 64 * 1024;
/// So many partners are copied at once, whether or not a key has as many, which spares a branch for each.
const STRIDE: usize = 8;

pub(super) struct Index {
    keys: Keys,
    holds_nulls: bool,
    first_rows: FirstRows,
    /// `None` if no key repeats.
    groups: Option<Groups>,
}

/// From a key to the first held row that has it.
enum FirstRows {
    /// One integer key with few gaps, whose distance from the lowest is its place.
    Direct {
        lowest: i64,
        rows: Vec<u32>,
        has_gaps: bool,
    },
    Hashed(Vec<Slot>),
}

#[derive(Clone, Copy)]
struct Slot {
    row: u32,
    /// The high half of the key's hash, which rules out most other keys.
    tag: u32,
}

/// The rows of each key, side by side.
pub(super) struct Groups {
    /// For a key's first row, where the key's rows start. They end where the next row's start.
    pub starts: Vec<u32>,
    pub rows: Vec<u32>,
}

/// Rows that match, in the order of the streamed ones.
#[derive(Default)]
pub(super) struct Pairs {
    pub held: Vec<u32>,
    /// `None` if each streamed row is there once.
    pub streamed: Option<Vec<u32>>,
}

/// How far the pairing of one batch has come.
pub(super) struct Probe {
    pub first_rows: Vec<u32>,
    next_row: usize,
}

impl Index {
    pub fn new(arrays: Vec<ArrayRef>, holds_nulls: bool) -> Result<Self> {
        let (index, firsts) = Self::with_first_rows(arrays, holds_nulls)?;
        let repeats = firsts.iter().zip(0..).any(|(&first, row)| first < row);
        Ok(Self { groups: repeats.then(|| Groups::new(&firsts)), ..index })
    }

    /// For a caller that orders each key's rows in its own way.
    pub fn beside_groups(arrays: Vec<ArrayRef>, holds_nulls: bool) -> Result<(Self, Groups)> {
        Self::with_first_rows(arrays, holds_nulls).map(|(index, firsts)| (index, Groups::new(&firsts)))
    }

    fn with_first_rows(arrays: Vec<ArrayRef>, holds_nulls: bool) -> Result<(Self, Vec<u32>)> {
        let keys = Keys::new(arrays, holds_nulls)?;
        if keys.len() >= NONE as usize {
            return exec_err!("a join cannot hold more than {NONE} rows");
        }
        let mut firsts = vec![NONE; keys.len()];
        let first_rows = match dense_range(&keys) {
            Some((values, lowest, places)) => {
                let mut rows = vec![NONE; places];
                for row in keys.valid_rows() {
                    let first = &mut rows[values[row].abs_diff(lowest) as usize];
                    *first = (*first).min(row as u32);
                    firsts[row] = *first;
                }
                FirstRows::Direct { lowest, has_gaps: rows.contains(&NONE), rows }
            }
            None => {
                // A small table is kept sparse, so that a key which it lacks meets an empty slot at once.
                let size = (2 * keys.len()).max((16 * keys.len()).min(1 << 15)).next_power_of_two();
                let mut slots = vec![Slot { row: NONE, tag: 0 }; size];
                let hashes = keys.hashes()?;
                for row in keys.valid_rows() {
                    let place = find(&slots, hashes[row], |held| keys.equal(held, &keys, row));
                    slots[place] = Slot { row: slots[place].row.min(row as u32), tag: tag(hashes[row]) };
                    firsts[row] = slots[place].row;
                }
                FirstRows::Hashed(slots)
            }
        };
        Ok((Self { keys, holds_nulls, first_rows, groups: None }, firsts))
    }

    pub fn probe(&self, arrays: Vec<ArrayRef>) -> Result<Probe> {
        let keys = Keys::new(arrays, self.holds_nulls)?;
        let mut first_rows: Vec<_> = match &self.first_rows {
            FirstRows::Direct { lowest, rows, .. } => {
                let place =
                    |value: &i64| usize::try_from(value.wrapping_sub(*lowest) as u64).unwrap_or(usize::MAX);
                let values = keys.only_integers().unwrap_or_default();
                values.iter().map(|value| rows.get(place(value)).copied().unwrap_or(NONE)).collect()
            }
            FirstRows::Hashed(slots) => {
                let hashes = keys.hashes()?;
                // Tags first and keys after, so that each loop can have many loads from memory under way.
                let mut rows: Vec<_> =
                    hashes.iter().map(|&hash| slots[find(slots, hash, |_| true)].row).collect();
                for row in self.keys.unequal(&rows, &keys) {
                    rows[row] = slots[find(slots, hashes[row], |held| self.keys.equal(held, &keys, row))].row;
                }
                rows
            }
        };
        keys.null_rows().for_each(|row| first_rows[row] = NONE);
        Ok(Probe { first_rows, next_row: 0 })
    }

    /// Whether each of the keys is held just once, if that is quick to see.
    pub fn has_each_once(&self, arrays: &[ArrayRef]) -> bool {
        let (FirstRows::Direct { lowest, rows, has_gaps }, None, [keys]) =
            (&self.first_rows, &self.groups, arrays)
        else {
            return false;
        };
        let Some(keys) = keys.as_primitive_opt::<Int64Type>().filter(|keys| keys.null_count() == 0) else {
            return false;
        };
        let places = || keys.values().iter().map(|key| key.wrapping_sub(*lowest));
        let last = rows.len() as i64 - 1;
        // Without a branch or a comparison, the compiler makes vector code of it.
        let signs = places().fold(0, |signs, place| signs | place | last.wrapping_sub(place));
        signs >= 0 && (!has_gaps || places().all(|place| rows[place as usize] != NONE))
    }

    /// Passes the mark of each key's first row on to its other rows.
    pub fn spread(&self, marks: &mut [bool]) {
        let Some(groups) = &self.groups else { return };
        for first in 0..marks.len() {
            if marks[first] {
                groups.rows[groups.of(first as u32)].iter().for_each(|&row| marks[row as usize] = true);
            }
        }
    }
}

/// The values, the lowest, and how many places they span, if a table of that size is worth its memory.
fn dense_range(keys: &Keys) -> Option<(&[i64], i64, usize)> {
    let values = keys.only_integers()?;
    let bounds = keys.valid_rows().map(|row| (values[row], values[row]));
    let (lowest, highest) = bounds.reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))?;
    let rows = values.len() as u64;
    let most = (32 * rows + (1 << 16)).min((1 << 20).max(4 * rows));
    (highest.abs_diff(lowest) < most).then(|| (values, lowest, highest.abs_diff(lowest) as usize + 1))
}

#[inline]
fn tag(hash: u64) -> u32 {
    (hash >> 32) as u32
}

/// The slot that has the key, or the empty one where it would go.
#[inline]
fn find(slots: &[Slot], hash: u64, has_key: impl Fn(usize) -> bool) -> usize {
    let mut place = hash as usize;
    loop {
        place &= slots.len() - 1;
        let slot = slots[place];
        if slot.row == NONE || (slot.tag == tag(hash) && has_key(slot.row as usize)) {
            return place;
        }
        place += 1;
    }
}

impl Groups {
    /// All rows have the key whose first row is 0.
    pub fn one(rows: u32) -> Self {
        Self { starts: vec![0, rows], rows: (0..rows).collect() }
    }

    fn new(firsts: &[u32]) -> Self {
        let keyed = || firsts.iter().zip(0..).filter(|(first, _)| **first != NONE);
        let mut starts = vec![0_u32; firsts.len() + 2];
        keyed().for_each(|(&first, _)| starts[first as usize + 2] += 1);
        (2..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut rows = vec![0; firsts.len() + STRIDE];
        for (&first, row) in keyed() {
            let next = &mut starts[first as usize + 1];
            rows[*next as usize] = row;
            *next += 1;
        }
        Self { starts, rows }
    }

    #[inline]
    pub fn of(&self, first_row: u32) -> Range<usize> {
        let bounds = self.starts.get(first_row as usize..).and_then(<[u32]>::first_chunk);
        bounds.map_or(0..0, |&[start, end]| start as usize..end as usize)
    }
}

impl Probe {
    pub fn is_new(&self) -> bool {
        self.next_row == 0
    }

    /// For a caller that needs no pairs.
    pub fn finish(&mut self) -> &[u32] {
        self.next_row = self.first_rows.len();
        &self.first_rows
    }

    pub fn is_done(&self) -> bool {
        self.next_row == self.first_rows.len()
    }

    /// The next streamed rows, and all their pairs, in which streamed rows count from the first of them.
    pub fn next_pairs(&mut self, index: &Index) -> (Range<usize>, Pairs) {
        let start = self.next_row;
        let first_rows = &self.first_rows[self.next_row..];
        let (rows, pairs) = match &index.groups {
            None => (first_rows.len(), pair_with_one(first_rows)),
            Some(groups) => pair_with_all(first_rows, groups),
        };
        self.next_row += rows;
        (start..self.next_row, pairs)
    }
}

pub(super) fn pair_with_one(first_rows: &[u32]) -> Pairs {
    if !first_rows.contains(&NONE) {
        return Pairs { held: first_rows.into(), streamed: None };
    }
    let mut held = vec![0; first_rows.len()];
    let mut streamed = vec![0; first_rows.len()];
    let mut count = 0;
    for (&first, row) in first_rows.iter().zip(0..) {
        (held[count], streamed[count]) = (first, row);
        count += usize::from(first != NONE);
    }
    held.truncate(count);
    streamed.truncate(count);
    Pairs { held, streamed: Some(streamed) }
}

fn pair_with_all(first_rows: &[u32], groups: &Groups) -> (usize, Pairs) {
    let mut spans = Vec::with_capacity(first_rows.len());
    let mut total = 0;
    for &first in first_rows {
        if total >= MAX_PAIRS {
            break;
        }
        let span = groups.of(first);
        total += span.len();
        spans.push(span);
    }
    let mut held = vec![0; total + STRIDE];
    let mut streamed = vec![0; total + STRIDE];
    let mut count = 0;
    for (span, row) in spans.iter().zip(0..) {
        held[count..count + STRIDE].copy_from_slice(&groups.rows[span.start..span.start + STRIDE]);
        streamed[count..count + STRIDE].fill(row);
        if span.len() > STRIDE {
            held[count..count + span.len()].copy_from_slice(&groups.rows[span.clone()]);
            streamed[count..count + span.len()].fill(row);
        }
        count += span.len();
    }
    held.truncate(total);
    streamed.truncate(total);
    (spans.len(), Pairs { held, streamed: Some(streamed) })
}
