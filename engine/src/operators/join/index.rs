//! Finds the held rows whose keys equal a streamed row's. A key with a NULL equals none, unless NULLs are held.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::exec_err;
use datafusion::error::Result;

use super::grid::Grid;
use super::keys::Keys;
use crate::common::Repeats;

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
    /// There is one more row than the grid has places, for the keys that have none.
    Direct {
        grid: Grid,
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
    /// For a key's first row, where the key's rows start. They end where the next row's start. An empty range comes
    /// last, for keys that are not held.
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
        let first_rows = match Grid::of(&keys) {
            Some(grid) => {
                let (places, mut rows) = (grid.places_of(&keys), vec![NONE; grid.places + 1]);
                for row in keys.valid_rows() {
                    let first = &mut rows[places[row] as usize];
                    *first = (*first).min(row as u32);
                    firsts[row] = *first;
                }
                FirstRows::Direct { has_gaps: rows[..grid.places].contains(&NONE), grid, rows }
            }
            None => {
                // A small table is kept sparse, so that a key which it lacks meets an empty slot at once.
                let size = (2 * keys.len()).max((16 * keys.len()).min(1 << 15)).next_power_of_two();
                let mut slots = vec![Slot { row: NONE, tag: 0 }; size];
                let hashes = keys.hashes();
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
        let first_rows = match Repeats::of_keys(&arrays) {
            Some(repeats) => repeats.spread_each(&self.look_up(repeats.distinct(&arrays)?)?),
            None => self.look_up(arrays)?,
        };
        Ok(Probe { first_rows, next_row: 0 })
    }

    fn look_up(&self, arrays: Vec<ArrayRef>) -> Result<Vec<u32>> {
        let keys = Keys::new(arrays, self.holds_nulls)?;
        let mut first_rows: Vec<_> = match &self.first_rows {
            FirstRows::Direct { grid, rows, .. } => {
                let mut places = grid.places_of(&keys);
                places.iter_mut().for_each(|it| *it = rows[(*it as usize).min(rows.len() - 1)]);
                places
            }
            FirstRows::Hashed(slots) => {
                let hashes = keys.hashes();
                // Tags first and keys after, so that each loop can have many loads from memory under way.
                let mut rows = find_tags(slots, &hashes);
                for row in self.keys.unequal(&rows, &keys) {
                    rows[row] = slots[find(slots, hashes[row], |held| self.keys.equal(held, &keys, row))].row;
                }
                rows
            }
        };
        keys.null_rows().for_each(|row| first_rows[row] = NONE);
        Ok(first_rows)
    }

    /// Whether each of the keys is held just once, if that is quick to see. It remembers the last that were in `checked`,
    /// since a scan gives the same stand-ins again and again.
    pub fn has_each_once(&self, arrays: &[ArrayRef], checked: &mut Option<ScalarBuffer<i64>>) -> bool {
        let (FirstRows::Direct { grid, rows, has_gaps }, None, [keys]) =
            (&self.first_rows, &self.groups, arrays)
        else {
            return false;
        };
        let keys = keys.as_primitive_opt::<Int64Type>().filter(|keys| keys.null_count() == 0);
        let Some((keys, lowest)) = keys.zip(grid.start()) else {
            return false;
        };
        if checked.as_ref().is_some_and(|it| it.as_ptr() == keys.values().as_ptr() && it.len() >= keys.len())
        {
            return true;
        }
        let places = || keys.values().iter().map(|key| key.wrapping_sub(lowest));
        let last = grid.places as i64 - 1;
        // Without a branch or a comparison, the compiler makes vector code of it.
        let signs = places().fold(0, |signs, place| signs | place | last.wrapping_sub(place));
        let has_each = signs >= 0 && (!has_gaps || places().all(|place| rows[place as usize] != NONE));
        *checked = has_each.then(|| keys.values().clone());
        has_each
    }

    /// Passes the mark of each key's first row on to its other rows.
    pub fn spread(&self, marks: &[AtomicBool]) {
        let Some(groups) = &self.groups else { return };
        for first in 0..marks.len() {
            if marks[first].load(Ordering::Relaxed) {
                groups.rows[groups.of(first as u32)]
                    .iter()
                    .for_each(|&row| marks[row as usize].store(true, Ordering::Relaxed));
            }
        }
    }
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

/// For each hash, the row of the first slot that has its tag. All go a slot further in step, without a branch.
fn find_tags(slots: &[Slot], hashes: &[u64]) -> Vec<u32> {
    let slot = |hash: u64, distance: usize| slots[(hash as usize).wrapping_add(distance) & (slots.len() - 1)];
    let mut found: Vec<_> = hashes.iter().map(|&hash| slot(hash, 0)).collect();
    let mut open: Vec<_> = (0..hashes.len() as u32).collect();
    let mut distance = 0;
    while !open.is_empty() {
        keep_where(&mut open, |row| {
            let Slot { row: held, tag: own } = found[row as usize];
            (held != NONE) & (own != tag(hashes[row as usize]))
        });
        distance += 1;
        open.iter().for_each(|&row| found[row as usize] = slot(hashes[row as usize], distance));
    }
    found.iter().map(|slot| slot.row).collect()
}

/// Unlike `retain`, it has no branch. Each step waits for the one before, so `passes` must not wait for memory.
#[inline]
pub(super) fn keep_where<T: Copy>(items: &mut Vec<T>, passes: impl Fn(T) -> bool) {
    let (all, mut count) = (&mut items[..], 0);
    for at in 0..all.len() {
        let item = all[at];
        all[count] = item;
        count += usize::from(passes(item));
    }
    items.truncate(count);
}

impl Groups {
    /// All rows have the key whose first row is 0.
    pub fn one(rows: u32) -> Self {
        Self { starts: vec![0, rows, rows], rows: (0..rows).collect() }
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
        let first_row = (first_row as usize).min(self.starts.len() - 2);
        self.starts[first_row] as usize..self.starts[first_row + 1] as usize
    }
}

impl Probe {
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
