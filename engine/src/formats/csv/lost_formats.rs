//! Notices a column of a worksheet whose cells lack the format that they were meant to have, and so give another type.

use crate::common::{as_sql, fold_case};
use crate::formats::records::quote;
use crate::formats::values::fitting_marks;

const DATE_WORDS: [&str; 9] = ["date", "day", "datum", "fecha", "time", "born", "_at", "_on", "since"];
/// The serial numbers of the years 1927 to 2064, and of 2015 to 2034.
const POSSIBLE_DATES: [f64; 2] = [10_000.0, 60_000.0];
const LIKELY_DATES: [f64; 2] = [42_005.0, 49_309.0];

#[derive(Clone, Default)]
pub(super) struct Tally {
    numbers: u64,
    bounds: Option<[f64; 2]>,
    others: u64,
    /// Text such as `$5` or `5 kg`.
    amounts: u64,
    first_other: Option<(u64, String)>,
}

impl Tally {
    pub fn add(&mut self, value: &str, is_typed: bool, line: u64, scratch: &mut String) {
        if let Some(number) = value.parse::<f64>().ok().filter(|_| is_typed) {
            self.numbers += 1;
            self.bounds =
                Some(self.bounds.map_or([number; 2], |[low, high]| [low.min(number), high.max(number)]));
            return;
        }
        let digits = value.trim_matches(|it: char| "$€£¥% ".contains(it));
        let digits =
            digits.rsplit_once(' ').filter(|(_, unit)| unit.len() <= 3).map_or(digits, |(number, _)| number);
        self.amounts += u64::from(
            self.amounts == self.others && digits != value && fitting_marks(digits, scratch) != [false; 2],
        );
        self.others += 1;
        self.first_other.get_or_insert_with(|| (line, quote(value)));
    }

    pub fn notice(&self, name: &str, is_text: bool) -> Option<String> {
        let Some((line, shown)) = &self.first_other else {
            let [low, high] = self.bounds?;
            let are_within = |[first, last]: [f64; 2]| first <= low && high <= last;
            let is_named_so = DATE_WORDS.iter().any(|word| fold_case(name).contains(word));
            return (is_named_so && are_within(POSSIBLE_DATES) || self.numbers > 2 && are_within(LIKELY_DATES)).then(|| {
                format!("column {name} has numbers such as {low}, which may be the serial numbers of dates; types => '{} DATE' reads them so", as_sql(name))
            });
        };
        let is_nearly_numeric = self.numbers >= self.others || self.amounts == self.others;
        (is_text && is_nearly_numeric).then(|| {
            format!("column {name} is text, since line {line} has {shown}, which is no plain number")
        })
    }
}
