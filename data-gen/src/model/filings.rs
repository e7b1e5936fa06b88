//! Which companies and securities appear, change and end in each quarter.

use super::sizes::{FIRST_QUARTER, LAST_QUARTER};
use super::sizes::{FilingCounts, Sizes};
use super::words::INDUSTRIES;
use crate::calendar::{Day, Quarter, TRADING_START};
use crate::random::{Rng, Seed, Stream};

/// The state of a company or security that a CMP or SEC record announces.
#[derive(Clone, Copy)]
pub(crate) struct Filing {
    /// The CIK, or the symbol's number.
    pub key: u32,
    pub is_active: bool,
    /// When it was created or last updated.
    pub revised: Quarter,
    /// A company's industry, or a security's company. An update always changes it.
    pub parent: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Record {
    Company(Filing),
    Security(Filing),
    /// The quarterly report of this company.
    Financial(u32),
}

pub(crate) struct Filings {
    /// The CMP and SEC records of each quarter from `FIRST_QUARTER`, in file order.
    announcements: Vec<Vec<Record>>,
    companies: Vec<Lifetime>,
    /// The securities on the market in each quarter from that of `TRADING_START`, in the order of their
    /// prices. The last list serves all quarters after the history.
    markets: Vec<Vec<u32>>,
}

#[derive(Clone, Copy)]
struct Lifetime {
    first: Quarter,
    last: Quarter,
}

const NEVER: Quarter = Quarter(u32::MAX);

impl Filings {
    pub fn plan(seed: Seed, sizes: &Sizes) -> Self {
        let rng = &mut seed.rng(Stream::FilingPlan, 0_u32);
        let mut companies = Register::default();
        let mut securities = Register::default();
        let mut announcements = Vec::new();
        for quarter in quarters() {
            // Securities name only companies of earlier quarters, so the first quarter has none.
            let issued = if quarter == FIRST_QUARTER {
                Vec::new()
            } else {
                securities.file(rng, quarter, &sizes.securities, |rng, old| companies.issuer(rng, old))
            };
            let founded = companies.file(rng, quarter, &sizes.companies, |rng, old| {
                rng.find(INDUSTRIES, |industry| Some(industry as u32) != old).unwrap_or_default()
            });
            announcements.push(interleave(rng, founded, issued));
        }

        let count = securities.lifetimes.len() as u32;
        let order = seed.permutation(Stream::PriceOrder, 0, count);
        let shuffled: Vec<u32> = (0..count).map(|position| order.get(position)).collect();
        let market = |quarter| {
            let is_listed = |&security: &u32| {
                let Lifetime { first, last } = securities.lifetimes[security as usize];
                first < Quarter(quarter) && Quarter(quarter) < last
            };
            shuffled.iter().copied().filter(is_listed).collect()
        };
        let markets = (TRADING_START.quarter().0..=LAST_QUARTER.next().0).map(market).collect();
        Self { announcements, companies: companies.lifetimes, markets }
    }

    /// A quarter's records in file order: the reports, then the announcements.
    pub fn records(&self, seed: Seed, quarter: Quarter) -> Vec<Record> {
        let mut records: Vec<_> = self.reporting(quarter).map(Record::Financial).collect();
        seed.rng(Stream::FilingOrder, quarter.0).shuffle(&mut records);
        records.extend(&self.announcements[(quarter.0 - FIRST_QUARTER.0) as usize]);
        records
    }

    pub fn record_count(&self) -> usize {
        let reports = |life: &Lifetime| (life.last.min(LAST_QUARTER).0 - life.first.0) as usize;
        self.companies.iter().map(reports).chain(self.announcements.iter().map(Vec::len)).sum()
    }

    /// The securities that are priced and traded on `day`; never empty.
    pub fn market(&self, day: Day) -> &[u32] {
        &self.markets[(day.quarter().min(LAST_QUARTER.next()).0 - TRADING_START.quarter().0) as usize]
    }

    fn reporting(&self, quarter: Quarter) -> impl Iterator<Item = u32> {
        let reports = move |life: &Lifetime| life.first < quarter && quarter <= life.last;
        (0..).zip(&self.companies).filter(move |(_, life)| reports(life)).map(|(company, _)| company)
    }
}

pub(crate) fn quarters() -> impl Iterator<Item = Quarter> {
    (FIRST_QUARTER.0..=LAST_QUARTER.0).map(Quarter)
}

/// All companies, or all securities.
#[derive(Default)]
struct Register {
    latest: Vec<Filing>,
    lifetimes: Vec<Lifetime>,
}

impl Register {
    /// A company other than `old`. A few are already inactive, as in official data.
    fn issuer(&self, rng: &mut Rng, old: Option<u32>) -> u32 {
        let must_be_active = rng.percent(97);
        let fits = |key: usize| Some(key as u32) != old && (self.latest[key].is_active || !must_be_active);
        rng.find(self.latest.len() as u32, fits).unwrap_or_default()
    }

    /// One quarter's records, at most one for each key. `parent` draws one other than the present one.
    fn file(
        &mut self,
        rng: &mut Rng,
        quarter: Quarter,
        counts: &FilingCounts,
        parent: impl Fn(&mut Rng, Option<u32>) -> u32,
    ) -> Vec<Filing> {
        let known = self.latest.len() as u32;
        let new = if known == 0 { counts.opening } else { counts.per_quarter - 2 };
        for key in known..known + new {
            self.latest.push(Filing { key, is_active: true, revised: quarter, parent: parent(rng, None) });
            self.lifetimes.push(Lifetime { first: quarter, last: NEVER });
        }
        let mut filings = self.latest[known as usize..].to_vec();
        let mut insert =
            |rng: &mut Rng, filing| filings.insert(rng.below(filings.len() as u32 + 1) as usize, filing);

        if let Some(key) = rng.find(known, |key| self.latest[key].is_active) {
            self.latest[key as usize].is_active = false;
            self.lifetimes[key as usize].last = quarter;
            insert(rng, self.latest[key as usize]);
        }
        if let Some(key) = rng.find(known, |key| self.latest[key].is_active) {
            let filing = &mut self.latest[key as usize];
            filing.revised = quarter;
            filing.parent = parent(rng, Some(filing.parent));
            insert(rng, *filing);
        }
        filings
    }
}

/// Mixes the two at random, keeping the order of each.
fn interleave(rng: &mut Rng, companies: Vec<Filing>, securities: Vec<Filing>) -> Vec<Record> {
    let mut companies = companies.into_iter();
    let mut securities = securities.into_iter();
    std::iter::from_fn(|| {
        if rng.below((companies.len() + securities.len()) as u32) < companies.len() as u32 {
            companies.next().map(Record::Company)
        } else {
            securities.next().map(Record::Security)
        }
    })
    .collect()
}
