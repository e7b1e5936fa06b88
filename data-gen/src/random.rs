//! Randomness that can be entered at any row.
//!
//! Every value derives from the seed, a stream and a row number by integer arithmetic. So any thread can
//! make any row, and one file can refer to a row of another without having seen it.

use std::ops::RangeInclusive;

use crate::calendar::{Day, Moment};

/// One independent source of randomness. Add new ones at the end: the position decides the values.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Words,
    Street,
    PostalCode,
    JobOrder,
    Employee,
    ActionPlan,
    CustomerOrder,
    TaxOrder,
    Customer,
    CustomerUpdate,
    Account,
    AccountUpdate,
    FilingPlan,
    FilingOrder,
    Filing,
    CompanyOrder,
    CompanyName,
    Company,
    Security,
    PriceOrder,
    Price,
    RoleOrder,
    TradeLife,
    Position,
    TradeTerms,
    Cash,
    WatchPlan,
    WatchOrder,
    Watch,
    ProspectPlan,
    ProspectIdentity,
    ProspectDetails,
}

#[derive(Clone, Copy)]
pub(crate) struct Seed(u64);

impl Seed {
    /// For word lists and reference data, which are the same in every set.
    pub const FIXED: Self = Self(0);

    pub fn new(seed: u64) -> Self {
        Self(Rng(seed).bits())
    }

    pub fn rng(self, stream: Stream, row: impl Into<u64>) -> Rng {
        Rng(nth(nth(self.0, stream as u64), row.into()))
    }

    /// For the `version`th state of a row that changes.
    pub fn versioned_rng(self, stream: Stream, row: u32, version: u32) -> Rng {
        self.rng(stream, u64::from(version) << 32 | u64::from(row))
    }

    /// The stream's `row`th shuffle of the numbers below `len`.
    pub fn permutation(self, stream: Stream, row: u32, len: u32) -> Permutation {
        let bits = len.next_power_of_two().ilog2().max(2);
        Permutation { key: self.rng(stream, row).0, len, low_bits: bits / 2, high_bits: bits - bits / 2 }
    }
}

const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;

/// The `n`th output of SplitMix64 from `state`.
fn nth(state: u64, n: u64) -> u64 {
    let z = state.wrapping_add(n.wrapping_mul(GOLDEN_RATIO));
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// The high and low halves of a product.
pub(crate) fn wide_product(a: u64, b: u64) -> (u64, u64) {
    let product = u128::from(a) * u128::from(b);
    ((product >> 64) as u64, product as u64)
}

/// A SplitMix64 generator.
pub(crate) struct Rng(u64);

impl Rng {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_RATIO);
        nth(self.0, 0)
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        wide_product(self.bits(), bound.into()).0 as u32
    }

    pub fn int(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + wide_product(self.bits(), range.end() - range.start() + 1).0
    }

    pub fn day(&mut self, first: Day, last: Day) -> Day {
        first.plus(self.below(last.since(first) + 1))
    }

    /// A time from `first` through `last`, or `first` if that is the later one.
    pub fn moment(&mut self, first: Moment, last: Moment) -> Moment {
        Moment(self.int(first.0..=last.0.max(first.0)))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.below(100) < chance
    }

    /// Draws a value in `chance` percent of cases.
    pub fn maybe<T>(&mut self, chance: u32, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.percent(chance).then(|| draw(self))
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len() as u32) as usize]
    }

    /// Picks by weight, given in percent. The last choice takes what is left.
    pub fn weighted<T: Copy, const N: usize>(&mut self, choices: [(T, u32); N]) -> T {
        let mut rest = self.below(100);
        for (choice, weight) in choices {
            if rest < weight {
                return choice;
            }
            rest -= weight;
        }
        choices[N - 1].0
    }

    /// A number below `bound` that `fits`, if there is one.
    pub fn find(&mut self, bound: u32, fits: impl Fn(usize) -> bool) -> Option<u32> {
        const GUESSES: usize = 32;
        let fits = |&n: &u32| n < bound && fits(n as usize);
        (0..GUESSES).map(|_| self.below(bound)).find(fits).or_else(|| {
            let start = self.below(bound);
            (start..bound).chain(0..start).find(fits)
        })
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.below(last as u32 + 1) as usize);
        }
    }
}

/// A shuffle of `0..len` that needs no memory: a Feistel network over the next power of two, repeated
/// until the result is in range.
#[derive(Clone, Copy)]
pub(crate) struct Permutation {
    key: u64,
    len: u32,
    low_bits: u32,
    high_bits: u32,
}

impl Permutation {
    pub fn get(&self, index: u32) -> u32 {
        self.walk(index, [0, 1, 2, 3])
    }

    /// The index at which [`Self::get`] gives `value`.
    pub fn index_of(&self, value: u32) -> u32 {
        self.walk(value, [3, 2, 1, 0])
    }

    fn walk(&self, mut n: u32, rounds: [u64; 4]) -> u32 {
        loop {
            n = rounds.into_iter().fold(n, |n, round| self.round(n, round));
            if n < self.len {
                return n;
            }
        }
    }

    /// Flips bits of one half by a hash of the other, and so is its own inverse.
    fn round(&self, n: u32, round: u64) -> u32 {
        let hash = |half: u32, bits: u32| (nth(self.key, u64::from(half) * 4 + round) >> (64 - bits)) as u32;
        if round.is_multiple_of(2) {
            n ^ hash(n >> self.low_bits, self.low_bits)
        } else {
            n ^ hash(n & ((1 << self.low_bits) - 1), self.high_bits) << self.low_bits
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_has_every_number_once_and_inverts() {
        for len in (1..70).chain([255, 256, 257, 5000]) {
            let permutation = Seed::new(1).permutation(Stream::Words, len, len);
            let mut values: Vec<u32> = (0..len).map(|index| permutation.get(index)).collect();
            assert!(values.iter().map(|&value| permutation.index_of(value)).eq(0..len));
            values.sort_unstable();
            assert!(values.into_iter().eq(0..len));
        }
    }

    #[test]
    fn find_gives_up_only_when_nothing_fits() {
        let rng = &mut Seed::new(1).rng(Stream::Words, 0_u32);
        assert_eq!(rng.find(100_000, |n| n == 7), Some(7));
        assert_eq!(rng.find(100, |_| false), None);
        assert_eq!(rng.find(0, |_| true), None);
    }
}
