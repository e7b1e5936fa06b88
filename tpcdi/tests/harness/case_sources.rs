//! Turns the sections of a rule case into a source folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use chrono::{Days, NaiveDate, NaiveTime};

use crate::rules::Section;

const EVERY_BATCH: &str =
    "CashTransaction.txt DailyMarket.txt HoldingHistory.txt Prospect.csv Trade.txt WatchHistory.txt";

/// A negative width pads on the left.
const CMP: &[i32] = &[15, 3, 60, 10, 4, 2, 4, 8, 80, 80, 12, 25, 20, 24, 46, 150];
const SEC: &[i32] = &[15, 3, 15, 6, 4, 70, 6, 13, 8, 8, -12, 60];
const FIN: &[i32] = &[15, 3, 4, 1, 8, 8, -17, -17, -12, -12, -12, -17, -17, -17, -13, -13, 60];

pub fn write_sources(base: &[Section], case: &[Section], folder: &Path) {
    let file_name = |section: &Section| section.title.trim_start_matches("without ").to_owned();
    let given: Vec<_> = case.iter().filter(|section| file_name(section).starts_with("Batch")).collect();
    let batches =
        given.iter().map(|section| file_name(section)[5..].split('/').next().unwrap().parse().unwrap()).max();

    let mut defaults = BTreeMap::new();
    for batch in 1..=batches.unwrap_or(1) {
        let own = if batch == 1 { "TradeHistory.txt" } else { "Account.txt Customer.txt" };
        defaults.extend(
            EVERY_BATCH
                .split(' ')
                .chain(own.split(' '))
                .map(|name| (format!("Batch{batch}/{name}"), Vec::new())),
        );
        defaults.insert(
            format!("Batch{batch}/BatchDate.txt"),
            vec![(date(2017, 7, 6) + Days::new(batch)).to_string()],
        );
    }
    defaults.insert("Batch1/Date.txt".into(), dates());
    defaults.insert("Batch1/Time.txt".into(), times(base.iter().chain(given.iter().copied())));
    defaults.extend(base.iter().map(|section| (section.title.clone(), section.lines.clone())));
    defaults.retain(|name, _| given.iter().all(|section| source_of(&file_name(section)) != source_of(name)));

    let present = given.iter().filter(|section| !section.title.starts_with("without "));
    for (name, lines) in defaults.iter().chain(present.map(|section| (&section.title, &section.lines))) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, expand(name, lines).iter().flat_map(|line| [line, "\r\n"]).collect::<String>())
            .unwrap();
    }
}

/// The same for a whole file and its parts.
fn source_of(name: &str) -> &str {
    match name.find("FINWIRE") {
        Some(start) => &name[..start + "FINWIRE".len()],
        None => name.split(['_', '.']).next().unwrap(),
    }
}

fn expand(name: &str, lines: &[String]) -> Vec<String> {
    if name.contains("FINWIRE") {
        return lines.iter().map(|line| finwire_line(line)).collect();
    }
    if name.ends_with(".xml") && !lines.first().is_some_and(|line| line.starts_with("<?xml")) {
        let start = [
            r#"<?xml version="1.0" encoding="UTF-8"?>"#,
            r#"<TPCDI:Actions xmlns:TPCDI="http://www.tpc.org/tpc-di">"#,
        ];
        return [&start.map(String::from), lines, &["</TPCDI:Actions>".into()]].concat();
    }
    lines.to_vec()
}

fn finwire_line(line: &str) -> String {
    let fields: Vec<_> = line.split('|').collect();
    let widths = match fields.get(1) {
        None => return line.into(),
        Some(&"SEC") => SEC,
        Some(&"FIN") => FIN,
        Some(_) => CMP,
    };
    let pad = |(position, (field, &width)): (usize, (&&str, &i32))| match width.unsigned_abs() as usize {
        _ if position + 1 == widths.len() && widths != CMP && field.bytes().all(|b| b.is_ascii_digit()) => {
            field.to_string()
        }
        size if width < 0 => format!("{field:>size$}"),
        size => format!("{field:<size$}"),
    };
    fields.iter().zip(widths).enumerate().map(pad).collect()
}

fn date(year: i32, month: u32, day: u32) -> NaiveDate {
    NaiveDate::from_ymd_opt(year, month, day).unwrap()
}

fn dates() -> Vec<String> {
    let days = date(2010, 1, 1).iter_days().take_while(|day| *day <= date(2020, 12, 31));
    days.map(|day| {
        day.format("%Y%m%d|%F|day|%Y|%Y|1|quarter|1|month|1|week|%u|%A|%Y|%Y|1|quarter|false").to_string()
    })
    .collect()
}

fn times<'a>(sections: impl Iterator<Item = &'a Section>) -> Vec<String> {
    let windows = sections.flat_map(|section| &section.lines).flat_map(|line| line.as_bytes().windows(8));
    let candidates = windows.filter(|text| text[2] == b':' && text[5] == b':');
    let found: BTreeSet<NaiveTime> =
        candidates.filter_map(|text| str::from_utf8(text).ok()?.parse().ok()).collect();
    found.iter().map(|time| time.format("%H%M%S|%T|%H|%H|%M|%H:%M|%S|%T|false|false").to_string()).collect()
}
