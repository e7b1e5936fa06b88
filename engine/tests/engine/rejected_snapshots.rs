//! Snapshots with rejected rows, in any order, against a model.

use libtest_mimic::Trial;
use proptest::prelude::*;
use tpcdi_engine::Database;

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_rejected_row_tells_nothing_of_its_key_whatever_the_order]
}

const KEYS: usize = 3;

/// For each key, its value if the snapshot has one. A negative one is rejected.
type Snapshot = [Option<i32>; KEYS];

/// Key, value, start and end of each version.
fn model(snapshots: &[Snapshot]) -> Vec<String> {
    let mut versions = Vec::new();
    for key in 0..KEYS {
        let mut open: Option<(i32, usize)> = None;
        let seen = snapshots
            .iter()
            .map(|snapshot| snapshot[key])
            .enumerate()
            .filter(|(_, value)| *value != Some(-1));
        for (date, value) in seen.chain([(99, None)]) {
            if open.map(|(value, _)| value) != value {
                versions.extend(open.map(|(value, start)| format!("{key} {value} {start} {date}")));
                open = value.map(|value| (value, date));
            }
        }
    }
    versions
}

fn a_rejected_row_tells_nothing_of_its_key_whatever_the_order() {
    let snapshots = prop::collection::vec(prop::array::uniform(prop::option::weighted(0.8, -1..2)), 4);
    let order = Just(vec![0, 1, 2, 3, 1, 2]).prop_shuffle();
    check_property(
        60,
        (snapshots, order, any::<bool>()),
        |(snapshots, order, is_corrected): (Vec<Snapshot>, _, _)| {
            let connection = Database::temporary().unwrap().connect();
            connection.execute("CREATE TABLE rules AS SELECT 'neg' AS name, 'n < 0' AS condition").unwrap();
            let apply = |date: usize, snapshot: &Snapshot| {
                let values: String =
                    (0..KEYS).filter_map(|key| Some(format!(", ({key}, {})", snapshot[key]?))).collect();
                // One row is always good, since a snapshot without any is void.
                let sql = format!(
                    "APPLY SNAPSHOT INTO t FROM (VALUES (9, 9){values}) AS v (id, n) KEYS (id) AS OF {date}
                 VALIDATE WITH rules REJECTS INTO bad"
                );
                connection.execute(&sql).unwrap();
            };
            let mut latest = snapshots.clone();
            for (turn, &date) in order.iter().enumerate() {
                if is_corrected && order[..turn].contains(&date) {
                    latest[date] = latest[date].map(|value| value.map(i32::abs));
                }
                apply(date, &latest[date]);
            }
            let versions =
                "SELECT id, n, valid_from, least(valid_to, 99) FROM t WHERE id < 9 ORDER BY id, valid_from";
            assert_eq!(rows(&connection, versions), model(&latest));
        },
    );
}
