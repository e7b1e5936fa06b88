//! Names, bytes and columns of the files.

use std::collections::HashSet;

use crate::set::{SMALLEST, number, samples};

const NAMES: &str = "s30 s30 c?";

/// Columns by kind: `i`nteger, `m`oney, `d`ate, `t`imestamp, `c`haracter, or `s`tring of a greatest length.
/// `?` allows NULL.
fn layouts(batch: usize) -> Vec<(&'static str, String)> {
    let mut layouts = vec![
        ("CashTransaction.txt", "i t m s100".to_owned()),
        ("DailyMarket.txt", "d s15 m m m i".to_owned()),
        ("HoldingHistory.txt", "i i i i".to_owned()),
        (
            "Prospect.csv",
            format!("s30 {NAMES} c? s80? s80? s12? s25 s20 s24? s30? i? i? i? c? i? i? c? s30? i? i?"),
        ),
        ("Trade.txt", "i t s4 s3 i s15 i m i i m? m? m? m?".to_owned()),
        ("WatchHistory.txt", "i s15 t s4".to_owned()),
    ];
    if batch == 1 {
        layouts.extend([
            ("Date.txt", format!("i d s20 {}s5", "i s20 ".repeat(7))),
            ("HR.csv", format!("i i {NAMES} i? s30? s10? s14?")),
            ("Industry.txt", "s2 s50 s4".to_owned()),
            ("StatusType.txt", "s4 s10".to_owned()),
            ("TaxRate.txt", "s4 s50 s7".to_owned()),
            ("Time.txt", "i s8 i s20 i s20 i s20 s5 s5".to_owned()),
            ("TradeHistory.txt", "i t s4".to_owned()),
            ("TradeType.txt", "s3 s12 i i".to_owned()),
        ]);
    } else {
        let phones = "i? i? s10? i? ".repeat(3);
        layouts.extend([
            ("Account.txt", "i i i s50? i s4".to_owned()),
            (
                "Customer.txt",
                format!("i s11 s4 s25 s20 c? c? i? d s80 s80? s12 s25 s20 s24? {phones}s50 s50? s4 s4"),
            ),
        ]);
    }
    layouts
}

fn fits(field: &str, column: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let looks_like =
        |shape: &str| field.bytes().map(|b| if b.is_ascii_digit() { b'9' } else { b }).eq(shape.bytes());
    match column.trim_end_matches('?').split_at(1) {
        _ if field.is_empty() => column.ends_with('?'),
        ("i", _) => is_digits(field),
        ("m", _) => (field.trim_start_matches('-').split_once('.'))
            .is_some_and(|(whole, cents)| is_digits(whole) && is_digits(cents) && cents.len() == 2),
        ("d", _) => looks_like("9999-99-99"),
        ("t", _) => looks_like("9999-99-99 99:99:99"),
        ("c", _) => field.len() == 1,
        (_, longest) => field.len() <= longest.parse().unwrap(),
    }
}

#[test]
fn a_set_has_exactly_the_expected_files() {
    let mut expected = HashSet::from(["Generator_audit.csv", "digen_report.txt"].map(String::from));
    for batch in 1..=3 {
        let mut names: Vec<_> = layouts(batch).iter().map(|(name, _)| name.to_string()).collect();
        if batch == 1 {
            names.push("CustomerMgmt.xml".to_owned());
            names.extend((0..203).map(|n| format!("FINWIRE{}Q{}", 1967 + n / 4, n % 4 + 1)));
        }
        expected.extend([format!("Batch{batch}_audit.csv"), format!("Batch{batch}/BatchDate.txt")]);
        for name in names {
            let stem = name.split('.').next().unwrap();
            expected.extend([format!("Batch{batch}/{name}"), format!("Batch{batch}/{stem}_audit.csv")]);
        }
    }
    assert_eq!(SMALLEST.files.keys().cloned().collect::<HashSet<_>>(), expected);
}

#[test]
fn files_are_ascii_with_cr_lf() {
    for (path, text) in SMALLEST.files.iter().filter(|(path, _)| *path != "digen_report.txt") {
        assert!(text.is_ascii(), "{path}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{path}");
        assert!(text.ends_with(if path.ends_with(".xml") { "\n</TPCDI:Actions>" } else { "\r\n" }), "{path}");
        assert!(!path.ends_with(".txt") || !text.contains('"'), "{path}");
    }
}

#[test]
fn every_delimited_field_fits_its_column() {
    for batch in SMALLEST.batches() {
        for (name, layout) in layouts(batch) {
            let columns: Vec<_> = layout.split(' ').collect();
            for row in SMALLEST.rows(batch, name) {
                let all_fit = row.iter().zip(&columns).all(|(field, column)| fits(field, column));
                assert!(all_fit && row.len() == columns.len(), "batch {batch}, {name}: {row:?}");
            }
        }
    }
}

#[test]
fn finwire_records_have_their_widths_and_order() {
    let mut widths = HashSet::new();
    for (name, text) in SMALLEST.finwire() {
        widths.extend(text.lines().map(|line| (&line[15..18], line.len())));
        assert!(text.lines().is_sorted_by_key(|line| &line[..15]), "{name}");
        assert!(text.lines().is_sorted_by_key(|line| &line[15..18] != "FIN"), "{name}");
    }
    assert_eq!(widths, [("CMP", 543), ("SEC", 170), ("SEC", 220), ("FIN", 196), ("FIN", 246)].into());
}

#[test]
fn xml_tags_nest_one_to_a_line() {
    let mut open = Vec::new();
    for line in SMALLEST.text(1, "CustomerMgmt.xml").lines().skip(1) {
        let tag = line.trim_start_matches('\t');
        let name = tag.trim_start_matches(['<', '/']).split([' ', '/', '>']).next().unwrap();
        if tag.starts_with("</") {
            assert_eq!(open.pop(), Some(name));
        }
        assert_eq!(line.len() - tag.len(), open.len(), "{line}");
        assert!(!tag.contains('&'), "{line}");
        if !tag.ends_with("/>") && !tag.ends_with(&format!("</{name}>")) {
            open.push(name);
        }
    }
    assert!(open.is_empty());
}

#[test]
fn reference_rows_match_known_ones() {
    for (name, row) in [
        (
            "Date.txt",
            "20170707|2017-07-07|July 7, 2017|2017|2017|20173|2017 Q3|20177|2017 July|201727|2017-W27|5|Friday|2018|2018|20181|2018 Q1|false",
        ),
        (
            "Date.txt",
            "20151227|2015-12-27|December 27, 2015|2015|2015|20154|2015 Q4|201512|2015 December|20151|2015-W1|7|Sunday|2016|2016|20162|2016 Q2|false",
        ),
        ("Time.txt", "093000|09:30:00|09|09|30|09:30|00|09:30:00|true|true"),
        ("Time.txt", "160001|16:00:01|16|16|00|16:00|01|16:00:01|false|true"),
    ] {
        assert!(SMALLEST.text(1, name).lines().any(|line| line == row), "{row}");
    }
    let distinct = |name, columns: std::ops::Range<usize>| {
        SMALLEST.rows(1, name).iter().map(|row| row[columns.clone()].concat()).collect::<HashSet<_>>().len()
    };
    assert_eq!(distinct("Date.txt", 1..2), 25_933);
    assert_eq!([0..1, 1..2, 2..3].map(|columns| distinct("Industry.txt", columns)), [102, 70, 11]);
    assert_eq!([0..1, 1..2, 1..3].map(|columns| distinct("TaxRate.txt", columns)), [320, 317, 320]);
}

#[test]
fn sequence_numbers_run_on_from_the_history() {
    let set = &SMALLEST;
    let actions =
        |kinds: &[&str]| set.actions().iter().filter(|action| kinds.contains(&action.kind())).count();
    for (name, first) in [
        ("Customer.txt", actions(&["NEW", "UPDCUST", "INACT"])),
        ("Account.txt", actions(&["NEW", "ADDACCT", "UPDACCT", "CLOSEACCT"])),
        ("DailyMarket.txt", set.rows(1, "DailyMarket.txt").len() + 1),
        ("WatchHistory.txt", set.rows(1, "WatchHistory.txt").len()),
    ] {
        for (row, expected) in
            [2, 3].into_iter().flat_map(|batch| set.raw_rows(batch, name)).zip(first as i64..)
        {
            assert_eq!(number(row[1]), expected, "{name}");
        }
    }
}

#[test]
fn sequence_numbers_of_trades_follow_from_their_ids() {
    for batch in [2, 3] {
        for row in SMALLEST.raw_rows(batch, "Trade.txt") {
            let step = [("PNDG", 0), ("SBMT", 1), ("CNCL", 1), ("CMPT", 2)]
                .iter()
                .find(|s| s.0 == row[4])
                .unwrap()
                .1;
            let is_first = row[4] == if row[5].starts_with("TL") { "PNDG" } else { "SBMT" };
            assert_eq!(
                (row[0], number(row[1])),
                (if is_first { "I" } else { "U" }, 4 * number(row[2]) + step)
            );
        }
        for row in SMALLEST.raw_rows(batch, "HoldingHistory.txt") {
            assert_eq!((row[0], number(row[1])), ("I", 4 * number(row[3]) + 2));
        }
    }
}

#[test]
fn the_report_states_the_rows_of_each_batch() {
    for set in samples() {
        let report = &set.files["digen_report.txt"];
        for batch in set.batches() {
            let mut rows: usize =
                layouts(batch).iter().map(|(name, _)| set.text(batch, name).lines().count()).sum();
            if batch == 1 {
                rows +=
                    set.actions().len() + set.finwire().map(|(_, text)| text.lines().count()).sum::<usize>();
            }
            assert_eq!(set.summary.rows_per_batch[batch - 1], rows as u64);
            assert!(report.contains(&format!("TotalRecords for Batch{batch}: {rows}\n")));
        }
    }
    let report = &SMALLEST.files["digen_report.txt"];
    assert!(
        report.contains("\nGenerator: tpcdi-datagen ") && report.contains("\nScale Factor: 0.05\nSeed: 0\n")
    );
    assert!(SMALLEST.files["Generator_audit.csv"].contains("\nGenerator,1,,SF,,50.0\r\n"));
}
