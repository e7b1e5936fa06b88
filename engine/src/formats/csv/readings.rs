//! The ways in which all values of one file's column can be read.

use crate::common::ColumnType;
use crate::formats::convert::GivenForms;
use crate::formats::records::LONGEST_TYPED;
use crate::formats::values::notation::numbers;
use crate::formats::values::{Mark, Marking, Order, Problem, Seen, Written, append_time};

/// A value that shows a problem, and its line.
type Example = Option<(u64, String)>;

/// Each reading is given the values in the plain form, and is dropped at the first that it cannot take.
#[derive(Debug, Clone)]
pub(super) struct Readings {
    plain: Seen,
    by_mark: [Option<Seen>; 2],
    by_order: [Option<Seen>; 2],
    as_time: Option<Seen>,
    by_pattern: [Option<Seen>; 2],
    /// Some value can hardly be a code that only looks like a number or a time.
    is_firm: bool,
    has_exponent: bool,
    /// Some value is like `52417e3`, and none has an exponent as only a number would.
    may_be_hash: Option<bool>,
    /// The first value like `1,2`, which may be a list.
    pair: Example,
    /// Some value with a comma cannot be one.
    has_plain_fraction: bool,
    /// The first value that the readings differ on.
    two_faced: Example,
    short_year: Example,
}

/// What a column comes to.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Verdict {
    pub seen: Seen,
    pub by_pattern: bool,
    has_exponent: bool,
}

pub(super) struct Ambiguity {
    pub line: u64,
    pub value: String,
    pub problem: Problem,
}

fn feed(reading: &mut Option<Seen>, plain: Option<&str>) {
    *reading = reading.zip(plain).map(|(seen, plain)| seen.with(plain)).filter(Seen::has_type);
}

impl Readings {
    pub fn new(given: &GivenForms) -> Self {
        let open = Some(Seen::default());
        Self {
            plain: Seen::default(),
            by_mark: Mark::BOTH.map(|mark| open.filter(|_| given.mark.is_none_or(|given| given == mark))),
            by_order: Order::BOTH
                .map(|order| open.filter(|_| given.order().is_none_or(|given| given == order))),
            as_time: open,
            by_pattern: [&given.date, &given.timestamp].map(|pattern| open.filter(|_| pattern.is_some())),
            is_firm: false,
            has_exponent: false,
            may_be_hash: None,
            pair: None,
            has_plain_fraction: false,
            two_faced: None,
            short_year: None,
        }
    }

    /// A number that `is_plain` has a decimal point whatever the others have.
    pub fn add(&mut self, value: &str, is_plain: bool, line: u64, given: &GivenForms, plain: &mut String) {
        let text = if value.len() > LONGEST_TYPED { "text" } else { value.trim() };
        self.plain = self.plain.with(text).rewritten(text.len() != value.len());
        if text.is_empty() {
            return;
        }
        let example = || Some((line, text.to_owned()));
        if self.by_mark.iter().any(Option::is_some) {
            self.add_number(text, is_plain, plain);
            if let Some((whole, fraction)) = text.split_once(',').filter(|_| !self.has_plain_fraction) {
                let is_item =
                    |part: &str| !part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit());
                self.has_plain_fraction = !is_item(whole) || !is_item(fraction);
                self.pair = self.pair.take().or_else(|| example().filter(|_| fraction.len() == 1));
            }
            if self.two_faced.is_none()
                && !is_plain
                && self.by_mark.iter().all(Option::is_some)
                && text.contains(['.', ','])
            {
                self.two_faced = example();
            }
        }
        if self.by_order.iter().any(Option::is_some) {
            let written = Written::parse(text);
            for (reading, order) in self.by_order.iter_mut().zip(Order::BOTH) {
                feed(reading, written.is_some_and(|it| it.respell(order, plain)).then_some(plain));
            }
            if self.two_faced.is_none() && written.is_some_and(|it| it.needs_order()) {
                self.two_faced = example();
            }
            if self.short_year.is_none() && written.is_some_and(|it| it.has_short_year) {
                self.short_year = example();
            }
        }
        if self.as_time.is_some() {
            plain.clear();
            feed(&mut self.as_time, append_time(text, plain).map(|()| &**plain));
            // 2:30 may be a score.
            self.is_firm |= self.as_time.is_some() && text.len() > "2:30".len();
        }
        let [as_date, as_timestamp] = &mut self.by_pattern;
        if let (Some(_), Some(pattern)) = (&as_date, &given.date) {
            feed(as_date, pattern.date(text.as_bytes()).ok().map(|_| "2000-01-01"));
        }
        if let (Some(_), Some(pattern)) = (&as_timestamp, &given.timestamp) {
            let fits = |zoned| pattern.timestamp(text.as_bytes(), zoned).is_ok();
            let forms = [(false, "2000-01-01 01:00:00"), (true, "2000-01-01 01:00:00Z")];
            feed(as_timestamp, forms.into_iter().find(|(zoned, _)| fits(*zoned)).map(|(_, like)| like));
        }
    }

    fn add_number(&mut self, text: &str, is_plain: bool, plain: &mut String) {
        for (reading, mark) in
            self.by_mark.iter_mut().zip(Mark::BOTH).filter(|(reading, _)| reading.is_some())
        {
            if text.bytes().all(|byte| byte.is_ascii_digit()) {
                *reading = reading.map(|seen| seen.with(text)).filter(Seen::is_numeral);
                self.is_firm = true;
                continue;
            }
            // A phone number would lose its plus.
            let number = numbers::respell(text, if is_plain { Mark::Point } else { mark }, plain)
                .filter(|_| !text.starts_with('+') || text.contains(['.', ',']));
            *reading = reading.zip(number).map(|(seen, _)| seen.with(plain)).filter(Seen::is_numeral);
            self.is_firm |= number.is_some_and(|number| !number.may_be_code);
            if let Some(number) = number.filter(|number| number.has_exponent) {
                self.has_exponent = true;
                self.may_be_hash = Some(number.may_be_code && self.may_be_hash != Some(false));
            }
        }
    }

    /// For each of [`Mark::BOTH`], whether the column is of numbers only with that mark.
    pub fn demands_mark(&self) -> [bool; 2] {
        only(self.by_mark).map(|demands| demands && self.is_firm)
    }

    /// A value like `1,2`, if the column has nothing that shows its commas to be decimal marks.
    pub fn may_be_lists(&self) -> Option<Ambiguity> {
        let (line, value) =
            self.pair.clone().filter(|_| !self.has_plain_fraction && self.demands_mark()[1])?;
        Some(Ambiguity { line, value, problem: Problem::NumberOrList })
    }

    /// Likewise for [`Order::BOTH`].
    pub fn demands_order(&self) -> [bool; 2] {
        only(self.by_order)
    }

    /// With `has_conflict`, other columns disagree, so the file's notation says nothing of this one.
    pub fn verdict(
        &self,
        (marking, marks_conflict): (Marking, bool),
        (order, orders_conflict): (Option<Order>, bool),
    ) -> Result<Verdict, Ambiguity> {
        let verdict = |seen: Seen| {
            let is_rewritten = self.plain.is_respelt() || self.plain.column_type() != seen.column_type();
            Verdict { seen: seen.rewritten(is_rewritten), by_pattern: false, has_exponent: self.has_exponent }
        };
        let ambiguity = |example: &Example, problem| {
            example.clone().map_or(Ok(()), |(line, value)| Err(Ambiguity { line, value, problem }))
        };
        if let Some(seen) = self.by_pattern.into_iter().flatten().find(Seen::has_type) {
            return Ok(Verdict { by_pattern: true, ..verdict(seen) });
        }
        let number = match (self.by_mark, marking) {
            _ if !self.is_firm || self.may_be_hash == Some(true) => None,
            ([Some(_), Some(_)], Marking::Known(mark)) if !marks_conflict => self.by_mark[mark as usize],
            ([Some(seen), Some(_)], _) => {
                let is_usual = marking == Marking::Usual && self.plain.is_numeral();
                ambiguity(if is_usual { &None } else { &self.two_faced }, Problem::AmbiguousNumber)?;
                Some(seen)
            }
            (_, Marking::Known(mark)) => self.by_mark[mark as usize],
            _ => None,
        };
        let date = match (self.by_order, order) {
            ([Some(_), Some(_)], Some(order)) if !orders_conflict => self.by_order[order as usize],
            ([Some(seen), Some(_)], _) => {
                ambiguity(&self.short_year, Problem::ShortYear)?;
                ambiguity(&self.two_faced, Problem::AmbiguousDate)?;
                Some(seen)
            }
            (_, order) => order.and_then(|order| self.by_order[order as usize]),
        };
        ambiguity(if date.is_some() { &self.short_year } else { &None }, Problem::ShortYear)?;
        let other = Some(self.plain).filter(|seen| !seen.is_numeral()).unwrap_or(self.plain.with("text"));
        let readings = [number, date, self.as_time.filter(|_| self.is_firm)];
        Ok(verdict(
            readings.into_iter().flatten().find(|seen| seen.has_type() || seen.is_numeral()).unwrap_or(other),
        ))
    }
}

fn only([first, second]: [Option<Seen>; 2]) -> [bool; 2] {
    [first.is_some() && second.is_none(), second.is_some() && first.is_none()]
}

impl Verdict {
    /// For a column of both files.
    pub fn merge(self, other: Self) -> Self {
        let disagree = self.by_pattern != other.by_pattern && self.seen.has_type() && other.seen.has_type();
        let seen = self.seen.merge(other.seen);
        Self {
            seen: if disagree { seen.with("text") } else { seen },
            by_pattern: self.by_pattern || other.by_pattern,
            has_exponent: self.has_exponent || other.has_exponent,
        }
    }

    pub fn is_respelt(&self) -> bool {
        self.seen.is_respelt() || self.column_type() == ColumnType::Float64
    }

    pub fn column_type(&self) -> ColumnType {
        if self.has_exponent { self.seen.type_of_floats() } else { self.seen.column_type() }
    }
}
