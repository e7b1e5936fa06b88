//! The rules for companies, securities and prices.

use std::collections::{HashMap, HashSet};

use crate::set::{Set, number, quarter, samples};

/// The quarters of a key's first record and of its inactivation.
pub struct Life<'a> {
    pub first: &'a str,
    pub ended: Option<&'a str>,
}

/// The lives of all CIKs (`CMP`) or symbols (`SEC`).
pub fn lives<'a>(set: &'a Set, kind: &str) -> HashMap<&'a str, Life<'a>> {
    let (key, status) = if kind == "CMP" { (78..88, 88..92) } else { (18..33, 39..43) };
    let mut lives = HashMap::new();
    for (name, text) in set.finwire() {
        let quarter = &name[7..];
        let mut seen = HashSet::new();
        for line in text.lines().filter(|line| &line[15..18] == kind) {
            let life = lives.entry(&line[key.clone()]).or_insert(Life { first: quarter, ended: None });
            assert!(life.ended.is_none() && seen.insert(&line[key.clone()]), "{line}");
            life.ended = (&line[status.clone()] == "INAC").then_some(quarter);
        }
    }
    lives
}

#[test]
fn records_name_companies_of_earlier_quarters() {
    for set in samples() {
        let industries: HashSet<_> = set.rows(1, "Industry.txt").iter().map(|row| row[0]).collect();
        let companies = lives(set, "CMP");
        // Both names and CIKs lead to the CIK.
        let mut ciks = HashMap::new();
        for (name, text) in set.finwire() {
            let now = &name[7..];
            let mut reporting = Vec::new();
            for line in text.lines() {
                assert!(quarter(line) == now && &line[..8] <= "20170707", "{line}");
                match &line[15..18] {
                    "CMP" => {
                        let cik = &line[78..88];
                        assert_eq!(
                            *ciks.entry(&line[18..78]).or_insert(cik),
                            cik,
                            "two companies share a name"
                        );
                        ciks.insert(cik, cik);
                        assert!(industries.contains(&line[92..94]));
                    }
                    "SEC" => assert!(companies[ciks[&line[160..]]].first < now, "{line}"),
                    _ => reporting.push(ciks[&line[186..]]),
                }
            }
            let is_due = |life: &Life<'_>| life.first < now && life.ended.is_none_or(|ended| ended >= now);
            let mut due: Vec<_> =
                companies.iter().filter(|(_, life)| is_due(life)).map(|(&cik, _)| cik).collect();
            due.sort_unstable();
            reporting.sort_unstable();
            assert_eq!(reporting, due, "{name}");
        }
    }
}

#[test]
fn ratios_agree_with_earnings() {
    for line in samples().flat_map(Set::finwire).flat_map(|(_, text)| text.lines()) {
        if &line[15..18] == "FIN" {
            let [revenue, earnings, eps, diluted_eps, margin, shares, diluted] =
                [39..56, 56..73, 73..85, 85..97, 97..109, 160..173, 173..186].map(|at| number(&line[at]));
            for (ratio, dividend, divisor) in
                [(eps, earnings, shares), (diluted_eps, earnings, diluted), (margin, earnings * 100, revenue)]
            {
                assert!(divisor > 0 && 2 * (ratio * divisor - dividend).abs() <= divisor, "{line}");
            }
            assert_eq!(format!("{}Q{}", &line[18..22], &line[22..23]), quarter(&line[23..31]));
        }
    }
}

#[test]
fn every_listed_security_has_one_price_a_day_in_no_sorted_order() {
    for set in samples() {
        let securities = lives(set, "SEC");
        for batch in set.batches() {
            let rows = set.rows(batch, "DailyMarket.txt");
            let days: Vec<_> = rows.chunk_by(|a, b| a[0] == b[0]).collect();
            let expected = if batch == 1 { (732, "2017-07-06") } else { (1, set.date(batch - 1)) };
            assert_eq!((days.len(), rows.last().unwrap()[0]), expected);
            for day in days {
                let now = quarter(day[0][0]);
                let is_listed =
                    |life: &Life<'_>| life.first < &*now && life.ended.is_none_or(|ended| ended > &*now);
                assert!(day.iter().all(|row| is_listed(&securities[row[1]])));
                assert_eq!(day.iter().map(|row| row[1]).collect::<HashSet<_>>().len(), day.len());
                assert_eq!(securities.values().filter(|life| is_listed(life)).count(), day.len());
                assert!(!day.is_sorted_by_key(|row| row[1]));
            }
            for row in rows {
                let [close, high, low] = [2, 3, 4].map(|at| number(row[at]));
                assert!(0 < low && low <= close && close <= high && close >= 50, "{row:?}");
            }
        }
    }
}
