//! Corrections, withdrawals and restores, against a model that has only ever seen the loads that still count.

use std::collections::{BTreeMap, BTreeSet};

use libtest_mimic::Trial;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::{Strategy, any};
use proptest::prop_oneof;
use proptest::sample::Index;
use tpcdi_engine::{Connection, Database};

use crate::history_model::{Day, Key, Row, States, expected, key_sql, source, sql};
use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![mended_changes_match_the_model, mended_snapshots_match_the_model]
}

#[derive(Debug, Clone)]
enum Step<L> {
    Replace(L),
    Withdraw(Day),
    /// To the version after an earlier step.
    Restore(Index),
}

fn steps<L: std::fmt::Debug + Clone + 'static>(
    load: impl Strategy<Value = L> + Clone + 'static,
) -> impl Strategy<Value = (L, Vec<Step<L>>)> {
    let step = prop_oneof![
        5 => load.clone().prop_map(Step::Replace),
        3 => (0..5_u8).prop_map(Step::Withdraw),
        1 => any::<Index>().prop_map(Step::Restore)
    ];
    (load, vec(step, 1..8))
}

fn row() -> impl Strategy<Value = Row> + Clone {
    [option::weighted(0.8, 0..2_u8), option::weighted(0.8, 0..2_u8)]
}

fn kind(keeps_versions: bool, tracks_both: bool) -> &'static str {
    match (keeps_versions, tracks_both) {
        (false, _) => "STORED AS SCD TYPE 1",
        (true, false) => "TRACK HISTORY ON a",
        (true, true) => "",
    }
}

/// What loads have said, and what that comes to.
trait Model: Clone + Default {
    type Load;

    /// Gives the statement, up to its clauses.
    fn replace(&mut self, load: &Self::Load) -> String;

    fn withdraw(&mut self, day: Day);

    fn states(&self, ignores_nulls: bool) -> States;
}

fn follow<M: Model>(
    first: M::Load,
    steps: Vec<Step<M::Load>>,
    [keeps_versions, tracks_both, ignores_nulls]: [bool; 3],
) {
    let connection = Database::temporary().unwrap().connect();
    let mut model = M::default();
    let mut earlier: Vec<(String, M)> = Vec::new();
    let mut facts = Facts::default();
    let mut script = String::new();
    for step in [Step::Replace(first)].into_iter().chain(steps) {
        let statement = match step {
            Step::Replace(load) => {
                let nulls = if ignores_nulls { "IGNORE NULL UPDATES" } else { "" };
                format!(
                    "{} {nulls} {} ON CONFLICT REPLACE",
                    model.replace(&load),
                    kind(keeps_versions, tracks_both)
                )
            }
            Step::Withdraw(day) => {
                model.withdraw(day);
                format!("WITHDRAW FROM t AS OF {day}")
            }
            Step::Restore(choice) => {
                let (version, then) = choice.get(&earlier);
                model = then.clone();
                format!("RESTORE TABLE t TO VERSION AS OF {version}")
            }
        };
        script += &format!("{statement};\n");
        connection.execute(&statement).unwrap_or_else(|error| panic!("{error}\n{script}"));
        let period = if keeps_versions { ", valid_from, valid_to, is_current" } else { "" };
        let order = if keeps_versions { ", valid_from" } else { "" };
        assert_eq!(
            rows(&connection, &format!("SELECT id, a, b{period} FROM t ORDER BY id NULLS FIRST{order}")),
            expected(&model.states(ignores_nulls), keeps_versions, tracks_both),
            "{script}"
        );
        if keeps_versions {
            facts.check(&connection, &script);
        }
        earlier.push((
            rows(&connection, "SHOW VERSIONS").pop().unwrap().split(' ').next().unwrap().into(),
            model.clone(),
        ));
    }
}

/// Every surrogate key that a fact may have taken.
#[derive(Default)]
struct Facts {
    keys: BTreeMap<String, String>,
    /// Each version's key and period, as the step before has left them.
    versions: BTreeMap<String, (String, [i64; 2])>,
}

impl Facts {
    fn check(&mut self, connection: &Connection, script: &str) {
        let fields = |sql| {
            rows(connection, sql).into_iter().map(|row| row.split(' ').map(String::from).collect::<Vec<_>>())
        };
        let version =
            |it: Vec<String>| (it[0].clone(), (it[1].clone(), [2, 3].map(|at| it[at].parse().unwrap())));
        let now: BTreeMap<_, _> = fields("SELECT sk, id, valid_from, valid_to FROM t").map(version).collect();
        let retired: BTreeMap<_, _> =
            fields("FROM retired_keys('t')").map(|it| (it[0].clone(), it[1].clone())).collect();
        assert_eq!(rows(connection, "SELECT count(*) FROM t"), [now.len().to_string()], "{script}");
        for (sk, (key, _)) in &now {
            assert_eq!(
                self.keys.entry(sk.clone()).or_insert(key.clone()),
                key,
                "{sk} is used twice\n{script}"
            );
        }
        for (sk, key) in &self.keys {
            assert!(now.contains_key(sk) != retired.contains_key(sk), "{sk} is lost\n{script}");
            let successor = retired.get(sk).unwrap_or(sk);
            assert!(
                successor == "NULL" || now.get(successor).is_some_and(|it| it.0 == *key),
                "{sk} leads astray\n{script}"
            );
        }
        for (sk, (key, [from, to])) in &self.versions {
            let overlaps =
                |(other, [start, end]): &(String, [i64; 2])| other == key && start < to && from < end;
            let found = now.get(retired.get(sk).unwrap_or(sk));
            assert!(found.is_some() || !now.values().any(overlaps), "{sk} has no successor\n{script}");
        }
        self.versions = now;
    }
}

/// For each key, day and tie, its row or a delete.
#[derive(Clone, Default)]
struct Changes(BTreeMap<(Key, Day, u8), Option<Row>>);

impl Model for Changes {
    type Load = (BTreeMap<(Key, Day, u8), Option<Row>>, [bool; 2]);

    fn replace(&mut self, (events, [breaks_ties, stores_sequence]): &Self::Load) -> String {
        let events: BTreeMap<_, _> = events
            .iter()
            .map(|(&(key, day, tie), row)| ((key, day, tie * u8::from(*breaks_ties)), *row))
            .collect();
        let line = |(&(key, day, tie), event): (_, &Option<Row>)| {
            let [a, b] = event.unwrap_or_default().map(sql);
            format!("({}, {day}, {tie}, {a}, {b}, {})", key_sql(key), u8::from(event.is_none()))
        };
        let rows = source("id, day, tie, a, b, op", &events.iter().map(line).collect::<Vec<_>>());
        self.0.extend(events);
        let terms = if *breaks_ties { "day, tie" } else { "day" };
        let stored = if *stores_sequence { terms } else { "id" };
        format!(
            "APPLY CHANGES INTO t FROM {rows} KEYS (id) APPLY AS DELETE WHEN op = 1 SEQUENCE BY {terms} COLUMNS {stored}, a, b"
        )
    }

    fn withdraw(&mut self, day: Day) {
        self.0.retain(|point, _| point.1 != day);
    }

    fn states(&self, ignores_nulls: bool) -> States {
        let mut states = States::new();
        for (&(key, day, _), &event) in &self.0 {
            let days = states.entry(key).or_default();
            let earlier =
                days.values().last().copied().flatten().filter(|_| ignores_nulls).unwrap_or_default();
            days.insert(day, event.map(|[a, b]| [a.or(earlier[0]), b.or(earlier[1])]));
        }
        states
    }
}

fn mended_changes_match_the_model() {
    let events = btree_map((0..2_u8, 0..5_u8, 0..2_u8), option::weighted(0.8, row()), 1..6);
    check_property(
        100,
        (steps(events), any::<[bool; 3]>(), any::<[bool; 2]>()),
        |((first, rest), flags, form)| {
            let step = |step| match step {
                Step::Replace(events) => Step::Replace((events, form)),
                Step::Withdraw(day) => Step::Withdraw(day),
                Step::Restore(choice) => Step::Restore(choice),
            };
            follow::<Changes>((first, form), rest.into_iter().map(step).collect(), flags);
        },
    );
}

/// Column `a` is the scope.
#[derive(Clone, Default)]
struct Snapshots(BTreeMap<Day, Snapshot>);

#[derive(Clone, Default)]
struct Snapshot {
    seen: BTreeMap<Key, Row>,
    is_whole: bool,
    scopes: BTreeSet<Option<u8>>,
}

impl Model for Snapshots {
    /// One statement may have several dates.
    type Load = (BTreeMap<Day, BTreeMap<Key, Row>>, bool);

    fn replace(&mut self, (dates, is_scoped): &Self::Load) -> String {
        let mut lines = Vec::new();
        for (&day, seen) in dates {
            let scopes: BTreeSet<_> = seen.values().map(|row| row[0]).collect();
            let known = self.0.entry(day).or_default();
            known.seen.retain(|_, row| *is_scoped && !scopes.contains(&row[0]));
            known.seen.extend(seen);
            known.is_whole |= !is_scoped;
            known.scopes.extend(scopes);
            lines.extend(
                seen.iter()
                    .map(|(&key, &[a, b])| format!("({}, {}, {}, {day})", key_sql(key), sql(a), sql(b))),
            );
        }
        let scope = if *is_scoped { "a" } else { "" };
        format!(
            "APPLY SNAPSHOT INTO t FROM {} KEYS (id) AS OF day SCOPE ({scope})",
            source("id, a, b, day", &lines)
        )
    }

    fn withdraw(&mut self, day: Day) {
        self.0.remove(&day);
    }

    fn states(&self, _: bool) -> States {
        let mut states = States::new();
        for (&day, Snapshot { seen, is_whole, scopes }) in &self.0 {
            for key in 0..4 {
                let days = states.entry(key).or_default();
                let is_covered = |row: Row| *is_whole || scopes.contains(&row[0]);
                if seen.contains_key(&key) || days.values().last().copied().flatten().is_some_and(is_covered)
                {
                    days.insert(day, seen.get(&key).copied());
                }
            }
        }
        states
    }
}

fn mended_snapshots_match_the_model() {
    let load = (btree_map(0..5_u8, btree_map(0..4_u8, row(), 1..4), 1..3), any::<bool>());
    check_property(
        150,
        (steps(load), any::<[bool; 2]>()),
        |((first, rest), [keeps_versions, tracks_both])| {
            follow::<Snapshots>(first, rest, [keeps_versions, tracks_both, false]);
        },
    );
}
