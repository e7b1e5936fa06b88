//! `APPLY`, fed in any order, in any batches and with repeats, against a model that sees all events at once.

use std::collections::{BTreeMap, BTreeSet};

use libtest_mimic::Trial;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::any;
use proptest::sample::Index;
use tpcdi_engine::{Connection, Database};

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![changes_match_the_model, snapshots_match_the_model, a_key_may_span_many_batches]
}

/// Key 0 stands for NULL.
pub type Key = u8;
pub type Day = u8;
/// Two columns, of which the second may be untracked.
pub type Row = [Option<u8>; 2];
/// A key's state after each day on which something happened to it.
pub type States = BTreeMap<Key, BTreeMap<Day, Option<Row>>>;

pub fn sql(value: Option<u8>) -> String {
    value.map_or("NULL".into(), |value| value.to_string())
}

pub fn key_sql(key: Key) -> String {
    sql(Some(key).filter(|&key| key > 0))
}

pub fn expected(states: &States, keeps_versions: bool, tracks_both: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for (&key, days) in states {
        let mut versions: Vec<(Row, Day, Option<Day>)> = Vec::new();
        for (&day, &state) in days {
            match (versions.last_mut().filter(|version| version.2.is_none()), state) {
                (Some(open), Some(row)) if open.0[0] == row[0] && (!tracks_both || open.0[1] == row[1]) => {
                    open.0 = row
                }
                (open, _) => {
                    open.into_iter().for_each(|open| open.2 = Some(day));
                    versions.extend(state.map(|row| (row, day, None)));
                }
            }
        }
        for ([a, b], from, to) in versions {
            let values = format!("{} {} {}", key_sql(key), sql(a), sql(b));
            match to {
                None if keeps_versions => lines.push(format!("{values} {from} {} true", i32::MAX)),
                Some(to) if keeps_versions => lines.push(format!("{values} {from} {to} false")),
                None => lines.push(values),
                Some(_) => {}
            }
        }
    }
    lines
}

/// Runs loads on one table, and holds each against what it has done to the rows and their surrogate keys.
struct Target {
    connection: Connection,
    keeps_versions: bool,
    /// Every version so far: its key and surrogate key.
    versions: BTreeSet<String>,
}

impl Target {
    fn new(keeps_versions: bool) -> Self {
        Self {
            connection: Database::temporary().unwrap().connect(),
            keeps_versions,
            versions: BTreeSet::new(),
        }
    }

    fn contents(&self) -> Vec<String> {
        let (more, order) = if self.keeps_versions {
            (", valid_from, valid_to, is_current", ", valid_from")
        } else {
            ("", "")
        };
        rows(&self.connection, &format!("SELECT id, a, b{more} FROM t ORDER BY id NULLS FIRST{order}"))
    }

    /// Whole rows by what identifies them.
    fn identified(&self) -> BTreeMap<String, String> {
        let identity = if self.keeps_versions { "concat(id, '@', sk)" } else { "concat(id, '@')" };
        let exists = !rows(&self.connection, "SHOW TABLES").is_empty();
        let all =
            if exists { rows(&self.connection, &format!("SELECT {identity}, * FROM t")) } else { Vec::new() };
        all.iter()
            .map(|row| row.split_once(' ').map(|(identity, rest)| (identity.into(), rest.into())).unwrap())
            .collect()
    }

    fn apply(&mut self, statement: &str) {
        let before = self.identified();
        let counts = rows(&self.connection, statement).remove(0);
        let counts: Vec<usize> = counts.split(' ').map(|count| count.parse().unwrap()).collect();
        let after = self.identified();
        let only_in = |a: &BTreeMap<String, _>, b: &BTreeMap<_, _>| {
            a.keys().filter(|row| !b.contains_key(*row)).count()
        };
        let changed =
            after.iter().filter(|(row, now)| before.get(*row).is_some_and(|then| then != *now)).count();
        assert_eq!(
            [counts[0], counts[1] + counts[2], counts[3]],
            [only_in(&after, &before), changed, only_in(&before, &after)],
            "{statement}"
        );
        if self.keeps_versions {
            let mut new = after.keys().filter(|version| !before.contains_key(*version));
            assert!(new.all(|version| self.versions.insert(version.clone())), "{statement}");
            let all = "SELECT count(*), count(DISTINCT sk) FROM (SELECT sk FROM t UNION ALL SELECT sk FROM retired_keys('t'))";
            assert_eq!(rows(&self.connection, all), [format!("{0} {0}", self.versions.len())], "{statement}");
        }
    }
}

pub fn source(columns: &str, rows: &[String]) -> String {
    let typed: Vec<_> = columns.split(", ").map(|name| format!("CAST({name} AS INT) AS {name}")).collect();
    format!("(SELECT {} FROM (VALUES {}) AS v ({columns}))", typed.join(", "), rows.join(", "))
}

fn changes_match_the_model() {
    let row = || [option::weighted(0.7, 0..2_u8), option::weighted(0.7, 0..2_u8)];
    let events = btree_map((0..3_u8, 0..6_u8, 0..2_u8), option::weighted(0.8, row()), 1..14);
    let strategy = (events, vec(0..4_usize, 14), vec((any::<Index>(), 0..5_usize), 0..5), any::<[bool; 5]>());
    check_property(120, strategy, |(mut events, loads_of, repeats, flags)| {
        let [keeps_versions, ignores_nulls, tracks_both, breaks_ties, stores_sequence] = flags;
        events.retain(|(key, day, tie), _| breaks_ties || *tie == (key + day) % 2);
        let mut states = States::new();
        for (&(key, day, _), &event) in &events {
            let days = states.entry(key).or_default();
            let earlier =
                days.values().last().copied().flatten().filter(|_| ignores_nulls).unwrap_or_default();
            days.insert(day, event.map(|[a, b]| [a.or(earlier[0]), b.or(earlier[1])]));
        }
        let line = |(&(key, day, tie), event): (_, &Option<Row>)| {
            let [a, b] = event.unwrap_or([Some(9), None]).map(sql);
            format!("({}, {day}, {tie}, {a}, {b}, {})", key_sql(key), u8::from(event.is_none()))
        };
        let lines: Vec<_> = events.iter().map(line).collect();
        let mut loads = vec![Vec::new(); 5];
        lines.iter().zip(loads_of).for_each(|(line, load)| loads[load].insert(0, line.clone()));
        for (repeat, load) in repeats.into_iter().filter(|_| !lines.is_empty()) {
            loads[load].push(repeat.get(&lines).clone());
        }
        let clauses = [
            (ignores_nulls, "IGNORE NULL UPDATES"),
            (true, "APPLY AS DELETE WHEN op = 1 SEQUENCE BY day"),
            (breaks_ties, ", tie"),
            (true, "COLUMNS a, b"),
            (stores_sequence, ", day"),
            (stores_sequence && breaks_ties, ", tie"),
            (!keeps_versions, "STORED AS SCD TYPE 1"),
            (keeps_versions && !tracks_both, "TRACK HISTORY ON a"),
        ];
        let clauses = clauses.map(|(wanted, clause)| if wanted { clause } else { "" }).join(" ");
        let mut target = Target::new(keeps_versions);
        for load in loads.iter().filter(|load| !load.is_empty()) {
            target.apply(&format!(
                "APPLY CHANGES INTO t FROM {} KEYS (id) {clauses}",
                source("id, day, tie, a, b, op", load)
            ));
        }
        if !lines.is_empty() {
            assert_eq!(target.contents(), expected(&states, keeps_versions, tracks_both));
        }
    });
}

/// Column `a` is the scope. It is no part of the key, so rows move from scope to scope.
fn snapshots_match_the_model() {
    let snapshot = (
        btree_map(0..4_u8, [option::weighted(0.8, 0..2_u8), option::weighted(0.8, 0..2_u8)], 0..4),
        any::<bool>(),
    );
    let strategy = (
        btree_map(0..9_u8, snapshot, 1..6),
        vec(any::<u8>(), 20),
        vec(any::<Index>(), 0..3),
        any::<[bool; 2]>(),
    );
    check_property(120, strategy, |(snapshots, ranks, repeats, [keeps_versions, tracks_both])| {
        let mut states = States::new();
        let mut loads = Vec::new();
        for (&day, (seen, is_scoped)) in &snapshots {
            let scopes: BTreeSet<_> = seen.values().map(|row| row[0]).collect();
            for key in 0..4 {
                let days = states.entry(key).or_default();
                let is_covered = |row: Row| !is_scoped || scopes.contains(&row[0]);
                if seen.contains_key(&key) || days.values().last().copied().flatten().is_some_and(is_covered)
                {
                    days.insert(day, seen.get(&key).copied());
                }
            }
            let load = |scope: Option<Option<u8>>| {
                let wanted = seen.iter().filter(|(_, row)| scope.is_none_or(|scope| row[0] == scope));
                let lines: Vec<_> = wanted
                    .map(|(&key, &[a, b])| format!("({}, {}, {})", key_sql(key), sql(a), sql(b)))
                    .collect();
                let rows = match lines.is_empty() {
                    true => format!("(FROM {} WHERE false)", source("id, a, b", &["(0, 0, 0)".into()])),
                    false => source("id, a, b", &lines),
                };
                format!(
                    "{rows} KEYS (id) AS OF CAST({day} AS INT) {}",
                    if *is_scoped { "SCOPE (a)" } else { "SCOPE () ALLOW EMPTY" }
                )
            };
            match is_scoped {
                true => loads.extend(scopes.iter().copied().map(Some).map(load)),
                false => loads.push(load(None)),
            }
        }
        if loads.is_empty() {
            return;
        }
        loads.extend(repeats.iter().map(|repeat| repeat.get(&loads).clone()).collect::<Vec<_>>());
        let mut shuffled: Vec<_> = ranks.iter().zip(loads).collect();
        shuffled.sort();
        let kind = match (keeps_versions, tracks_both) {
            (false, _) => "STORED AS SCD TYPE 1",
            (true, false) => "TRACK HISTORY ON * EXCEPT (b)",
            (true, true) => "",
        };
        let mut target = Target::new(keeps_versions);
        shuffled
            .iter()
            .for_each(|(_, load)| target.apply(&format!("APPLY SNAPSHOT INTO t FROM {load} {kind}")));
        assert_eq!(target.contents(), expected(&states, keeps_versions, tracks_both));
    });
}

fn a_key_may_span_many_batches() {
    let connection = Database::temporary().unwrap().connect();
    for half in [1, 0] {
        let source = format!(
            "SELECT CAST(least(value / 9000, 2) AS VARCHAR) AS id, value AS at, value / 3 AS a FROM range(45000) WHERE value % 2 = {half}"
        );
        connection
            .execute(&format!("APPLY CHANGES INTO t FROM ({source}) KEYS (id) SEQUENCE BY at"))
            .unwrap();
    }
    let summary = "SELECT count(*), count(DISTINCT sk), count(*) FILTER (WHERE is_current),
        bool_and(valid_from = 3 * a AND at = valid_from + 2 AND (is_current OR valid_to = valid_from + 3)) FROM t";
    assert_eq!(rows(&connection, summary), ["15000 15000 3 true"]);
}
