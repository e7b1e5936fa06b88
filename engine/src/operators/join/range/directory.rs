//! Leads from a value nearly to its place among the starts of a key that has very many. Each step of a binary search there
//! would wait for memory.

use std::ops::Range;

/// If the starts are spread evenly.
const STARTS_PER_SECTION: usize = 2;

pub(super) struct Directory {
    lowest: i64,
    shift: u32,
    /// Where each section of the values begins, and where the last ends.
    pub places: Vec<u32>,
}

impl Directory {
    /// `start` gives those of the places, which rise.
    pub fn new(places: Range<usize>, start: impl Fn(usize) -> i64) -> Self {
        // The extremes stand for NULL, and for no bound.
        let values = || places.clone().map(&start).filter(|&it| it != i64::MIN && it != i64::MAX);
        let (lowest, highest) = (values().next().unwrap_or(0), values().next_back().unwrap_or(0));
        let (span, most) = (highest.abs_diff(lowest), (places.len() / STARTS_PER_SECTION).max(2) as u64);
        let shift = (0..u64::BITS).find(|shift| span >> shift < most).unwrap_or(u64::BITS - 1);
        let mut directory = Self { lowest, shift, places: vec![0; (span >> shift) as usize + 2] };
        for place in places.clone() {
            let section = directory.section(start(place));
            directory.places[section + 1] += 1;
        }
        directory.places.iter_mut().fold(places.start as u32, |before, count| {
            *count += before;
            *count
        });
        directory
    }

    #[inline]
    fn section(&self, value: i64) -> usize {
        (value.max(self.lowest).abs_diff(self.lowest) >> self.shift).min(self.places.len() as u64 - 2)
            as usize
    }

    /// The starts before these places are below the value, and those after them above it.
    #[inline]
    pub fn around(&self, value: i64) -> Range<u32> {
        let section = self.section(value);
        self.places[section]..self.places[section + 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_lies_within_its_section() {
        let even: Vec<_> = (-50..50).map(|n| 7 * n).collect();
        let ends = [i64::MIN, i64::MIN + 1, -3, 0, 0, 0, 9, i64::MAX - 1, i64::MAX];
        for starts in [&even[..], &ends, &[5; 9], &[i64::MAX; 4]] {
            let directory = Directory::new(3..3 + starts.len(), |place| starts[place - 3]);
            for value in starts.iter().flat_map(|start| [-1, 0, 1].map(|step| start.saturating_add(step))) {
                let Range { start, end } = directory.around(value);
                assert!(starts[..start as usize - 3].iter().all(|&it| it < value));
                assert!(starts[end as usize - 3..].iter().all(|&it| it > value));
            }
        }
        assert!(Directory::new(0..100, |place| even[place]).around(0).len() <= 2 * STARTS_PER_SECTION + 1);
    }
}
