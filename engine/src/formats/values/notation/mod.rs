//! Numbers and dates as people and spreadsheets write them.
//!
//! Such a value is written again in the plain form, which the strict parsers then read. So all forms are held to
//! the same limits, and plain files pay nothing.

use serde::{Deserialize, Serialize};

pub(crate) mod dates;
pub(crate) mod numbers;

pub(crate) use dates::{Written, append_time, fitting_orders};
pub(crate) use numbers::fitting_marks;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// What is known of a file's decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Marking {
    Known(Mark),
    /// Nothing speaks against reading `1.234` as usual. `1,234` remains open.
    Usual,
    Open,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

impl Mark {
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub fn character(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];

    /// Of a `strftime` pattern that does not start with the year.
    pub fn of_pattern(pattern: &str) -> Option<Self> {
        let mut letters =
            pattern.split('%').skip(1).filter_map(|item| item.trim_start_matches('-').chars().next());
        match (letters.next()?, letters.next()?) {
            ('d' | 'e', 'm') => Some(Self::DayFirst),
            ('m', 'd' | 'e') => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

/// How one file writes its values. Finding out may take a pass over it, so ask only for a value that needs it.
pub(crate) trait Notation {
    /// What is known without such a pass.
    fn settled_marking(&self) -> Option<Marking>;

    fn marking(&self) -> Marking;

    /// `None` if no value tells.
    fn order(&self) -> Option<Order>;
}

/// A mark that was given, where nothing is detected.
impl Notation for Mark {
    fn settled_marking(&self) -> Option<Marking> {
        Some(self.marking())
    }

    fn marking(&self) -> Marking {
        Marking::Known(*self)
    }

    fn order(&self) -> Option<Order> {
        None
    }
}

/// What detection has found out about a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settled(pub Marking, pub Option<Order>);

impl Settled {
    pub const PLAIN: Self = Self(Marking::Known(Mark::Point), None);
    pub const NOTHING: Self = Self(Marking::Open, None);
}

impl Notation for Settled {
    fn settled_marking(&self) -> Option<Marking> {
        Some(self.0)
    }

    fn marking(&self) -> Marking {
        self.0
    }

    fn order(&self) -> Option<Order> {
        self.1
    }
}

/// Counts the values that fit only one of two readings. Counting many keeps one bad row from deciding.
#[derive(Default)]
pub(crate) struct Poll {
    votes: [u64; 2],
    earliest: Option<usize>,
}

impl Poll {
    pub fn add(&mut self, [fits_first, fits_second]: [bool; 2]) {
        if fits_first != fits_second {
            self.votes[usize::from(fits_second)] += 1;
            self.earliest.get_or_insert(usize::from(fits_second));
        }
    }

    /// The position of the reading with more votes. In a tie, the first vote decides.
    pub fn winner(&self) -> Option<usize> {
        let [first, second] = self.votes;
        if first == second { self.earliest } else { Some(usize::from(second > first)) }
    }
}

/// For a format whose numbers always have a decimal point, with a function that finds the order.
pub(crate) struct PlainNumbers<F>(pub F);

impl<F: Fn() -> Option<Order>> Notation for PlainNumbers<F> {
    fn settled_marking(&self) -> Option<Marking> {
        Some(self.marking())
    }

    fn marking(&self) -> Marking {
        Marking::Known(Mark::Point)
    }

    fn order(&self) -> Option<Order> {
        self.0()
    }
}
