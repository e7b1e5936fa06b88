//! Days, seconds, quarters and batches, as plain integers.

use std::fmt;

pub(crate) const SECONDS_PER_DAY: u64 = 86_400;

pub(crate) const CALENDAR_START: Day = Day::new(1950, 1, 1);
pub(crate) const CUSTOMERS_START: Day = Day::new(2007, 7, 7);
pub(crate) const TRADING_START: Day = Day::new(2012, 7, 7);
pub(crate) const PRICES_START: Day = Day::new(2015, 7, 6);
pub(crate) const HISTORY_END: Day = Day::new(2017, 7, 7);
pub(crate) const CALENDAR_END: Day = Day::new(2020, 12, 31);

/// The days of the history on which customers trade and watch.
pub(crate) const TRADING_DAYS: u32 = HISTORY_END.since(TRADING_START) + 1;

/// Days since 1 March of the year 0. Years that start in March end with the leap day, which keeps the
/// conversions short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Day(pub u32);

impl Day {
    pub const fn new(year: u32, month: u32, day: u32) -> Self {
        let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
        Self(year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 1)
    }

    /// The year, month and day of the month.
    pub const fn civil(self) -> (u32, u32, u32) {
        let centuries = (4 * self.0 + 3) / 146_097;
        let day_of_century = (4 * self.0 + 3) % 146_097 / 4;
        let year = 100 * centuries + (4 * day_of_century + 3) / 1461;
        let day_of_year = (4 * day_of_century + 3) % 1461 / 4;
        let month = (5 * day_of_year + 2) / 153;
        let day = day_of_year - (153 * month + 2) / 5 + 1;
        if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
    }

    /// Monday is 1 and Sunday 7.
    pub const fn weekday(self) -> u32 {
        (self.0 + 2) % 7 + 1
    }

    pub const fn plus(self, days: u32) -> Self {
        Self(self.0 + days)
    }

    pub const fn minus(self, days: u32) -> Self {
        Self(self.0 - days)
    }

    pub const fn since(self, earlier: Self) -> u32 {
        self.0 - earlier.0
    }

    pub const fn century_earlier(self) -> Self {
        let (year, month, day) = self.civil();
        Self::new(year - 100, month, day)
    }

    pub const fn first_second(self) -> Moment {
        Moment(self.0 as u64 * SECONDS_PER_DAY)
    }

    pub const fn last_second(self) -> Moment {
        self.first_second().plus(SECONDS_PER_DAY - 1)
    }

    pub const fn quarter(self) -> Quarter {
        let (year, month, _) = self.civil();
        Quarter(year * 4 + (month - 1) / 3)
    }

    pub fn through(self, last: Self) -> impl Iterator<Item = Self> {
        (self.0..=last.0).map(Self)
    }
}

/// Seconds since the start of day 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(pub u64);

impl Moment {
    pub const fn day(self) -> Day {
        Day((self.0 / SECONDS_PER_DAY) as u32)
    }

    pub const fn second_of_day(self) -> u32 {
        (self.0 % SECONDS_PER_DAY) as u32
    }

    pub const fn plus(self, seconds: u64) -> Self {
        Self(self.0 + seconds)
    }
}

/// A run of whole days, shared evenly among `events` events.
#[derive(Clone, Copy)]
pub(crate) struct Timeline {
    start: Moment,
    seconds: u64,
    events: u64,
}

impl Timeline {
    pub fn new(first: Day, last: Day, events: u64) -> Self {
        let seconds = u64::from(last.since(first) + 1) * SECONDS_PER_DAY;
        Self { start: first.first_second(), seconds, events }
    }

    /// The time of an event. `jitter` moves it within its share, so times never go backwards.
    pub fn moment(&self, event: u64, jitter: u64) -> Moment {
        let jitter = ((jitter >> 32) * self.seconds) >> 32;
        self.start.plus((event * self.seconds + jitter) / self.events)
    }
}

/// Quarters since the year 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quarter(pub u32);

impl Quarter {
    pub const fn year(self) -> u32 {
        self.0 / 4
    }

    /// From 1 to 4.
    pub const fn number(self) -> u32 {
        self.0 % 4 + 1
    }

    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub const fn first_day(self) -> Day {
        Day::new(self.year(), self.number() * 3 - 2, 1)
    }

    pub const fn last_day(self) -> Day {
        self.next().first_day().minus(1)
    }
}

/// Batch 1 is the history, and each later batch one more day. Displays as its folder's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Batch(pub u32);

impl Batch {
    pub const HISTORY: Self = Self(1);

    pub fn is_update(self) -> bool {
        self != Self::HISTORY
    }

    /// The batch date, which is the last day it covers.
    pub fn day(self) -> Day {
        HISTORY_END.plus(self.0 - 1)
    }

    pub fn first_day(self) -> Day {
        if self.is_update() { self.day() } else { CALENDAR_START }
    }

    pub fn covers(self, moment: Moment) -> bool {
        (self.first_day().first_second()..=self.day().last_second()).contains(&moment)
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batch{}", self.0)
    }
}
