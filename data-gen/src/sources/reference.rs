//! The six reference files, which are the same at every scale and for every seed.

use crate::Error;
use crate::calendar::{Batch, CALENDAR_END, CALENDAR_START, Day, SECONDS_PER_DAY};
use crate::model::words::{self, INDUSTRIES, TAX_BRACKETS, TAX_RATES, TAX_REGIONS};
use crate::output::{Output, Source};
use crate::text::Text;

const STATUS_TYPES: [&str; 6] =
    ["ACTV|Active", "CMPT|Completed", "CNCL|Canceled", "PNDG|Pending", "SBMT|Submitted", "INAC|Inactive"];
const TRADE_TYPES: [&str; 5] = [
    "TMB|Market Buy|0|1",
    "TMS|Market Sell|1|1",
    "TSL|Stop Loss|1|1",
    "TLS|Limit Sell|1|0",
    "TLB|Limit Buy|0|0",
];

type WriteRow = fn(&mut Text, u32) -> &mut Text;

const FILES: [(&str, u32, WriteRow); 6] = [
    ("Date.txt", CALENDAR_END.since(CALENDAR_START) + 1, date),
    ("Time.txt", SECONDS_PER_DAY as u32, time),
    ("Industry.txt", INDUSTRIES, industry),
    ("TaxRate.txt", TAX_RATES, tax_rate),
    ("StatusType.txt", STATUS_TYPES.len() as u32, |text, row| text.str(STATUS_TYPES[row as usize])),
    ("TradeType.txt", TRADE_TYPES.len() as u32, |text, row| text.str(TRADE_TYPES[row as usize])),
];

pub(super) fn rows() -> u64 {
    FILES.iter().map(|&(_, rows, _)| u64::from(rows)).sum()
}

pub(super) fn write(out: &mut Output<'_, '_>) -> Result<(), Error> {
    FILES.into_iter().try_for_each(|(name, rows, write_row)| {
        out.open(Batch::HISTORY, [Source::new(name, &[])]);
        out.numbered(0..rows.into(), move |[part, ..], row| write_row(&mut part.text, row as u32).end_row())
    })
}

fn date(text: &mut Text, row: u32) -> &mut Text {
    #[rustfmt::skip]
    const MONTHS: [&str; 12] = [
        "January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
        "November", "December",
    ];
    const WEEKDAYS: [&str; 7] =
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

    let date = CALENDAR_START.plus(row);
    let (year, month, day) = date.civil();
    let month_name = MONTHS[month as usize - 1];
    // Weeks start on Sunday, and the one that holds 1 January is week 1 on both sides of it.
    let saturday = date.plus(6 - date.weekday() % 7);
    let week = saturday.since(Day::new(saturday.civil().0, 1, 1)) / 7 + 1;
    // The fiscal year starts in July and is named for its end.
    let fiscal = date.quarter().next().next();
    let is_holiday = (day == 1 && month <= 9) || (month, day) == (12, 25);

    text.compact_date(date)
        .bar()
        .date(date)
        .bar()
        .str(month_name)
        .byte(b' ')
        .int(day)
        .str(", ")
        .int(year)
        .bar();
    year_and_quarter(text, year, date.quarter().number());
    text.int(year).int(month).bar().int(year).byte(b' ').str(month_name).bar();
    text.int(year).int(week).bar().int(year).str("-W").int(week).bar();
    text.int(date.weekday()).bar().str(WEEKDAYS[date.weekday() as usize - 1]).bar();
    year_and_quarter(text, fiscal.year(), fiscal.number());
    text.str(flag(is_holiday))
}

fn year_and_quarter(text: &mut Text, year: u32, quarter: u32) {
    text.int(year).bar().int(year).bar().int(year).int(quarter).bar().int(year).str(" Q").int(quarter).bar();
}

fn time(text: &mut Text, second: u32) -> &mut Text {
    const HOUR: u32 = 3600;
    let hour = second / HOUR;
    let minute = second / 60 % 60;
    text.compact_time(second).bar().time(second).bar().digits::<2>(hour).bar().digits::<2>(hour).bar();
    text.digits::<2>(minute).bar().digits::<2>(hour).byte(b':').digits::<2>(minute).bar();
    text.digits::<2>(second % 60).bar().time(second).bar();
    text.str(flag((9 * HOUR + HOUR / 2..=16 * HOUR).contains(&second))).bar();
    text.str(flag((8 * HOUR..=17 * HOUR).contains(&second)))
}

fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

/// There are 70 names for 102 industries, so a join on the name multiplies rows, as in official data.
fn industry(text: &mut Text, row: u32) -> &mut Text {
    const GOODS: [&str; 10] = [
        "Ceramics", "Dairy", "Freight", "Glass", "Hardware", "Optics", "Paper", "Robotics", "Textile",
        "Timber",
    ];
    const TRADES: [&str; 7] =
        ["& Supplies", "(Wholesale)", "Brokerage", "Engineering", "Leasing", "Manufacturing", "Research Co."];
    const SECTORS: [&str; 11] = ["AG", "BK", "CH", "DF", "EL", "FD", "IN", "LG", "MD", "RE", "SV"];

    let at = row as usize;
    words::write_industry_id(text, row).bar();
    text.str(GOODS[at % GOODS.len()])
        .byte(b' ')
        .str(TRADES[at % TRADES.len()])
        .bar()
        .str(SECTORS[at % SECTORS.len()])
}

/// Three names occur twice, as in official data, but never with the same rate.
fn tax_rate(text: &mut Text, row: u32) -> &mut Text {
    #[rustfmt::skip]
    const PAYERS: [&str; TAX_BRACKETS as usize] = [
        "students and carers", "apprentices", "part-time workers", "wage earners", "skilled trades",
        "salaried staff", "small proprietors", "senior managers", "landed estates", "great fortunes",
    ];
    let region = row / TAX_BRACKETS;
    let bracket = row % TAX_BRACKETS;
    let payers = PAYERS[if row % 110 == 9 { bracket - 1 } else { bracket } as usize];
    words::write_tax_rate_id(text, row)
        .bar()
        .str(TAX_REGIONS[region as usize])
        .str(" income tax on ")
        .str(payers);
    text.str("|0.").digits::<5>(bracket * 4860 + region * 150)
}
