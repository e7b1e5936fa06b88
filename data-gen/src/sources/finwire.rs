//! `FINWIRE<year>Q<quarter>`: fixed-width records of companies, securities and quarterly reports.

use super::shared::status;
use crate::Error;
use crate::answer_key::Attribute::*;
use crate::answer_key::Key;
use crate::calendar::{Batch, Day, HISTORY_END, Timeline};
use crate::model::address::{self, PostalCode, Street, Unit};
use crate::model::filings::{self, Filing, Record};
use crate::model::{World, words};
use crate::output::{Output, Part, Source};
use crate::random::{Rng, Stream};
use crate::text::{LETTERS, LETTERS_AND_SPACE, Text};

const KEY: Key = &[
    ("DimSecurity", &[FW_SEC, FW_SEC_DUP]),
    ("DimCompany", &[FW_CMP, FW_CMP_DUP]),
    ("Financial", &[FW_FIN, FW_FIN_DUP]),
];

#[rustfmt::skip]
const RATINGS: [&str; 22] = [
    "AAA", "AA+", "AA", "AA-", "A+", "A", "A-", "BBB+", "BBB", "BBB-", "BB+", "BB", "BB-", "B+", "B", "B-",
    "CCC+", "CCC", "CCC-", "CC", "C", "D",
];

const EARLIEST_DATE: Day = Day::new(1850, 1, 1);

pub(super) fn write<'w>(world: &'w World, out: &mut Output<'w, '_>) -> Result<(), Error> {
    for quarter in filings::quarters() {
        let records = world.filings.records(world.seed, quarter);
        let timeline =
            Timeline::new(quarter.first_day(), quarter.last_day().min(HISTORY_END), records.len() as u64);
        out.open(
            Batch::HISTORY,
            [Source::new(format!("FINWIRE{}Q{}", quarter.year(), quarter.number()), KEY)],
        );
        out.planned(records.into_iter(), move |Part { text, tally }, row, record| {
            let rng = &mut world.seed.versioned_rng(Stream::Filing, row as u32, quarter.0);
            let posted = timeline.moment(row, rng.bits());
            text.compact_date(posted.day()).byte(b'-').compact_time(posted.second_of_day());
            match record {
                Record::Company(filing) => company(world, text.str("CMP"), rng, posted.day(), filing),
                Record::Security(filing) => security(world, text.str("SEC"), rng, filing),
                Record::Financial(cik) => financial(world, text.str("FIN"), rng, posted.day(), cik),
            }
            tally.count(match record {
                Record::Company(_) => FW_CMP,
                Record::Security(_) => FW_SEC,
                Record::Financial(_) => FW_FIN,
            });
            text.end_row();
        })?;
    }
    Ok(())
}

fn company(world: &World, text: &mut Text, record_rng: &mut Rng, posted: Day, filing: Filing) {
    let rng = &mut world.seed.rng(Stream::Company, filing.key);
    let founded = record_rng.maybe(95, |rng| rng.day(EARLIEST_DATE, posted));
    company_name(world, text, filing.key).digits::<10>(filing.key).str(status(filing.is_active));
    words::write_industry_id(text, filing.parent)
        .left_aligned(4, |text| rating(text, rng))
        .left_aligned(8, |text| text.optional(founded, Text::compact_date))
        .left_aligned(80, |text| Street::write(text, Street::draw(rng)))
        .left_aligned(80, |text| text.optional(Unit::draw(rng), Unit::write))
        .left_aligned(12, |text| PostalCode::write(text, PostalCode::draw(rng)))
        .left_aligned(25, |text| text.str(words::city(rng)))
        .left_aligned(20, |text| text.str(address::state(rng)))
        .left_aligned(24, |text| text.optional(rng.maybe(95, address::country), Text::str))
        .left_aligned(46, |text| text.str(words::family_name(rng)))
        .left_aligned(150, |text| prose(text, rng, 150));
}

/// One in ten is invalid.
fn rating<'t>(text: &'t mut Text, rng: &mut Rng) -> &'t mut Text {
    if rng.percent(90) {
        return text.str(rng.pick::<&str>(&RATINGS));
    }
    let start = text.len();
    let letters = text.random(rng, LETTERS, 1..=4).since(start);
    if RATINGS.iter().any(|valid| valid.as_bytes() == letters) {
        letters.make_ascii_lowercase();
    }
    text
}

/// Letters and spaces. It ends in a letter, because a blank field would be NULL.
fn prose<'t>(text: &'t mut Text, rng: &mut Rng, longest: u64) -> &'t mut Text {
    text.random(rng, LETTERS_AND_SPACE, 9..=longest - 1).byte(*rng.pick(LETTERS))
}

fn security(world: &World, text: &mut Text, record_rng: &mut Rng, filing: Filing) {
    let rng = &mut world.seed.versioned_rng(Stream::Security, filing.key, filing.revised.0);
    let issue = rng.weighted([("COMMON", 73), ("PREF_A", 14), ("PREF_B", 8), ("PREF_C", 4), ("PREF_D", 1)]);
    text.symbol(filing.key)
        .str(issue)
        .str(status(filing.is_active))
        .left_aligned(70, |text| prose(text, rng, 70))
        .str(rng.pick::<&str>(&["NYSE  ", "NASDAQ", "AMEX  ", "PCX   "]))
        .left_aligned(13, |text| text.int(shares(rng)))
        .compact_date(rng.day(EARLIEST_DATE, filing.revised.first_day()))
        .compact_date(rng.day(EARLIEST_DATE, filing.revised.first_day()))
        // With a close of at least 0.50, the yield is at most 600%, which fits its column.
        .right_aligned(12, |text| text.cents(rng.int(0..=300)));
    name_or_cik(world, text, record_rng, filing.parent);
}

fn financial(world: &World, text: &mut Text, rng: &mut Rng, posted: Day, cik: u32) {
    const BILLION: u64 = 100 * 1_000_000_000;
    let quarter = posted.quarter();
    let revenue = rng.int(100..=10 * BILLION);
    let earnings = revenue * rng.int(0..=700_000) / 1_000_000;
    let basic = shares(rng);
    let diluted = rng.int(basic..=basic + basic / 5);
    let rounded = |dividend: u64, divisor: u64| (dividend + divisor / 2) / divisor;

    text.int(quarter.year()).int(quarter.number()).compact_date(quarter.first_day()).compact_date(posted);
    for (width, cents) in [
        (17, revenue),
        (17, earnings),
        (12, rounded(earnings, basic)),
        (12, rounded(earnings, diluted)),
        (12, rounded(earnings * 100, revenue)),
        (17, rng.int(0..=BILLION)),
        (17, rng.int(0..=1000 * BILLION)),
        (17, rng.int(0..=10 * BILLION)),
    ] {
        text.right_aligned(width, |text| text.cents(cents));
    }
    text.right_aligned(13, |text| text.int(basic)).right_aligned(13, |text| text.int(diluted));
    name_or_cik(world, text, rng, cik);
}

fn shares(rng: &mut Rng) -> u64 {
    rng.int(100_000..=1_000_000_000)
}

fn name_or_cik(world: &World, text: &mut Text, rng: &mut Rng, cik: u32) {
    if rng.percent(50) {
        text.digits::<10>(cik);
    } else {
        company_name(world, text, cik);
    }
}

/// From 15 to 60 letters. The last five spell the shuffled CIK, which makes the name unique.
fn company_name<'t>(world: &World, text: &'t mut Text, cik: u32) -> &'t mut Text {
    const BASE: u32 = LETTERS.len() as u32;
    let code = world.seed.permutation(Stream::CompanyOrder, 0, BASE.pow(5)).get(cik);
    let ending = [0, 1, 2, 3, 4].map(|place| LETTERS[(code / BASE.pow(place) % BASE) as usize]);
    let rng = &mut world.seed.rng(Stream::CompanyName, cik);
    text.left_aligned(60, |text| text.random(rng, LETTERS, 10..=55).raw(&ending))
}
