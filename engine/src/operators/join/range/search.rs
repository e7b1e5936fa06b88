//! Finds the held rows of a key that start by a limit, and end no sooner than a floor.

use std::hint::select_unpredictable;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, Int64Array, RecordBatch};
use datafusion::arrow::compute::SortColumn;
use datafusion::error::Result;

use super::bounds::Scale;
use super::directory::Directory;
use super::terms::Terms;
use crate::operators::join::index::{Groups, Index, MAX_PAIRS, NONE, Pairs, keep_where, pair_with_one};
use crate::operators::join::keys::evaluate;
use crate::operators::sort::sorted_order;

/// What the index takes for each row, at most.
pub(super) const INDEX_BYTES: usize = 64;
/// Fewer rows of a key are sorted by comparing them, and searched without a directory.
const MANY_ROWS: usize = 4096;
/// Of the tree of ends.
const FAN_OUT: usize = 16;

/// Each key's rows stand side by side, in the order of their starts.
pub(in crate::operators::join) struct RangeIndex {
    keys: Option<Index>,
    groups: Groups,
    scales: [Scale; 2],
    /// One more than there are rows, since the search reads a place even for a key without any.
    entries: Vec<Entry>,
    /// For the keys with many rows, in their order.
    directories: Vec<Directory>,
    /// The ends, then the latest of each few, and so on. It is empty if each is its own reach, as in a history.
    ends: Vec<Vec<i64>>,
}

/// Side by side, they take one load from memory.
#[derive(Clone, Copy)]
struct Entry {
    start: i64,
    /// The latest end among the key's rows up to this one.
    reach: i64,
    row: u32,
}

/// The places among which a streamed row's limit falls.
#[derive(Clone, Copy)]
struct Halving {
    row: u32,
    base: u32,
    length: u32,
}

/// How far the pairing of one batch has come.
pub(in crate::operators::join) struct Search {
    /// For each streamed row, the places of the rows that start by its limit.
    places: Vec<Range<u32>>,
    floors: Vec<i64>,
    next_row: usize,
    /// Each pair meets both bounds for certain.
    pub is_exact: bool,
}

impl RangeIndex {
    pub fn new(terms: &Terms, rows: &RecordBatch) -> Result<Self> {
        let keys = evaluate(&terms.sides.held_keys, rows)?;
        let holds_nulls = terms.sides.nulls_match && keys.iter().any(|key| key.null_count() > 0);
        let (keys, mut groups) = match keys.is_empty() {
            true => (None, Groups::one(rows.num_rows() as u32)),
            false => Index::beside_groups(keys, holds_nulls).map(|(index, groups)| (Some(index), groups))?,
        };
        let (start_scale, starts) = terms.bounds.start.held_codes(rows)?;
        let (end_scale, ends) = terms.bounds.end.held_codes(rows)?;
        let mut order = mem::take(&mut groups.rows);
        order.truncate(groups.starts.last().map_or(0, |&end| end as usize));
        let keys_places =
            || groups.starts.windows(2).map(|it| it[0] as usize..it[1] as usize).filter(|it| it.len() > 1);
        keys_places().try_for_each(|places| sort_by_start(&mut order[places], &starts))?;
        let entry = |row: u32| Entry { start: starts[row as usize], reach: ends[row as usize], row };
        let last = Entry { start: i64::MAX, reach: i64::MIN, row: NONE };
        let mut entries: Vec<_> = order.into_iter().map(entry).chain([last]).collect();
        let mut ends = Vec::new();
        if !keys_places().all(|places| entries[places].is_sorted_by_key(|it| it.reach)) {
            let above = |level: &Vec<i64>| {
                (level.len() > 1)
                    .then(|| level.chunks(FAN_OUT).flat_map(|few| few.iter().copied().max()).collect())
            };
            ends = std::iter::successors(Some(entries.iter().map(|it| it.reach).collect()), above).collect();
            for at in keys_places().flat_map(|places| places.skip(1)) {
                entries[at].reach = entries[at].reach.max(entries[at - 1].reach);
            }
        }
        let large = keys_places().filter(|places| places.len() >= MANY_ROWS);
        let directories = large.map(|places| Directory::new(places, |at| entries[at].start)).collect();
        Ok(Self { keys, groups, scales: [start_scale, end_scale], entries, directories, ends })
    }

    /// The earliest start, and the latest end.
    pub fn span(&self) -> [i64; 2] {
        self.entries
            .iter()
            .fold([i64::MAX, i64::MIN], |[start, end], it| [start.min(it.start), end.max(it.reach)])
    }

    /// Those of a key's places among which a limit falls.
    #[inline]
    fn narrowed(&self, places: &Range<u32>, limit: i64) -> Range<u32> {
        if places.len() < MANY_ROWS {
            return places.clone();
        }
        self.directories[self.directories.partition_point(|it| it.places[0] < places.start)].around(limit)
    }

    pub fn search(&self, terms: &Terms, batch: &RecordBatch) -> Result<Search> {
        let first_rows = match &self.keys {
            Some(index) => index.probe(evaluate(&terms.sides.streamed_keys, batch)?)?.first_rows,
            None => vec![0; batch.num_rows()],
        };
        let (limits, are_limits_exact) = terms.bounds.start.streamed_codes(&self.scales[0], batch)?;
        let (floors, are_floors_exact) = terms.bounds.end.streamed_codes(&self.scales[1], batch)?;
        let of_key = |&first: &u32| self.groups.of(first);
        let mut places: Vec<_> =
            first_rows.iter().map(of_key).map(|it| it.start as u32..it.end as u32).collect();
        // Rows halve their ranges in step and without a branch, so that many loads from memory are under way at once. Most
        // keys have few rows, so those that are done drop out.
        let starts_by = |place: u32, limit: i64| u32::from(self.entries[place as usize].start <= limit);
        let halving = |((places, &limit), row)| {
            let Range { start: base, end } = self.narrowed(places, limit);
            Halving { row, base, length: end - base }
        };
        let mut open: Vec<_> = places.iter().zip(&limits).zip(0..).map(halving).collect();
        for ((places, it), &limit) in places.iter_mut().zip(&open).zip(&limits) {
            places.end = it.base + (u32::from(it.length > 0) & starts_by(it.base, limit));
        }
        while !open.is_empty() {
            keep_where(&mut open, |it| it.length > 1);
            for Halving { row, base, length } in &mut open {
                let half = *length / 2;
                let step = half & starts_by(*base + half, limits[*row as usize]).wrapping_neg();
                (*base, *length) = (*base + step, *length - half);
                let end = &mut places[*row as usize].end;
                *end = select_unpredictable(step > 0, *base + 1, *end);
            }
        }
        Ok(Search { places, floors, next_row: 0, is_exact: are_limits_exact && are_floors_exact })
    }

    /// The last place before `end` whose row ends no sooner than `floor`. There must be one.
    #[inline]
    fn last_reaching(&self, end: usize, floor: i64) -> usize {
        if self.ends.is_empty() {
            return end - 1;
        }
        let last_in =
            |level: usize, places: Range<usize>| places.rev().find(|&at| self.ends[level][at] >= floor);
        let (mut level, mut end) = (0, end);
        let mut place = loop {
            match last_in(level, (end - 1) / FAN_OUT * FAN_OUT..end) {
                Some(place) => break place,
                None => (level, end) = (level + 1, (end - 1) / FAN_OUT),
            }
        };
        for level in (0..level).rev() {
            let below = place * FAN_OUT;
            place = last_in(level, below..below + FAN_OUT).unwrap_or(below);
        }
        place
    }
}

fn sort_by_start(rows: &mut [u32], starts: &[i64]) -> Result<()> {
    let start = |row: &u32| starts[*row as usize];
    if rows.is_sorted_by_key(start) {
        return Ok(());
    } else if rows.len() < MANY_ROWS {
        rows.sort_unstable_by_key(|row| (start(row), *row));
        return Ok(());
    }
    let values = Arc::new(Int64Array::from_iter_values(rows.iter().map(start)));
    let order = sorted_order(&[SortColumn { values, options: None }], rows.len())?;
    let sorted: Vec<_> = order.values().iter().map(|&place| rows[place as usize]).collect();
    rows.copy_from_slice(&sorted);
    Ok(())
}

impl Search {
    fn is_done(&self) -> bool {
        self.next_row == self.places.len()
    }

    /// Without a branch, if no row has two partners, as in a history.
    fn single_pairs(&self, index: &RangeIndex) -> Option<Pairs> {
        let mut has_several = false;
        let partner = |(places, &floor): (&Range<u32>, &i64)| {
            let [last, before] = [1, 2].map(|back| index.entries[places.end.saturating_sub(back) as usize]);
            let count = places.end - places.start;
            has_several |= (count >= 2) & (before.reach >= floor);
            last.row | u32::from((count == 0) | (last.reach < floor)).wrapping_neg()
        };
        let partners: Vec<_> = self.places.iter().zip(&self.floors).map(partner).collect();
        (!has_several).then(|| pair_with_one(&partners))
    }

    /// The next streamed rows, and all their pairs, in which streamed rows count from the first of them.
    pub fn next_pairs(&mut self, index: &RangeIndex) -> (Range<usize>, Pairs) {
        let first = self.next_row;
        if let Some(pairs) = (first == 0 && index.ends.is_empty()).then(|| self.single_pairs(index)).flatten()
        {
            self.next_row = self.places.len();
            return (0..self.next_row, pairs);
        }
        let mut held = Vec::with_capacity(self.places.len() - first);
        let mut streamed = Vec::with_capacity(held.capacity());
        while !self.is_done() && held.len() < MAX_PAIRS {
            let Range { start, end } = self.places[self.next_row];
            let floor = self.floors[self.next_row];
            let found = held.len();
            let mut place = end as usize;
            while place > start as usize && index.entries[place - 1].reach >= floor {
                place = index.last_reaching(place, floor);
                held.push(place as u32);
                streamed.push((self.next_row - first) as u32);
            }
            held[found..].reverse();
            self.next_row += 1;
        }
        held.iter_mut().for_each(|place| *place = index.entries[*place as usize].row);
        (first..self.next_row, Pairs { held, streamed: Some(streamed) })
    }
}
