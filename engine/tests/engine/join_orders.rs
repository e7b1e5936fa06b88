//! Joins give the same rows in whatever order the optimiser puts them.

use libtest_mimic::Trial;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::any;
use proptest::sample::{Index, select};
use tpcdi_engine::{OpenOptions, Planning};

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![any_order_gives_the_rows_of_the_written_one]
}

const KINDS: [&str; 7] = ["", "", "", "LEFT", "LEFT", "SEMI", "ANTI"];
/// `$N` is the table that is joined, and `$A` and `$B` are earlier ones.
const CONDITIONS: [&str; 10] = [
    "$N.x = $A.x",
    "$N.x = $A.x",
    "$N.y = $A.x",
    "$N.x = $A.x AND $N.y = $B.y",
    "$N.x = $A.x AND $N.x = $B.y",
    "$N.x = $A.x AND $N.y = $A.x",
    "$N.x = $A.y AND $N.y <= $B.x",
    "$N.x = $A.x AND coalesce($B.y, 1) < 3",
    "$N.x = $A.x AND ($A.y IS NULL OR $B.y = $N.y)",
    "$N.x = $A.x + $B.y",
];

fn any_order_gives_the_rows_of_the_written_one() {
    let table = vec([weighted(0.9, 0..4_u8), weighted(0.9, 0..4_u8)], 1..14);
    let join = (select(&KINDS[..]), select(&CONDITIONS[..]), any::<[Index; 2]>());
    check_property(60, (vec(table, 6), vec(vec(join, 2..6), 6)), |(tables, queries)| {
        let value = |value: Option<u8>| value.map_or("NULL".into(), |it| it.to_string());
        let [plain, stressed] = [Planning::Plain, Planning::Stress].map(|planning| {
            let connection = OpenOptions::new().planning(planning).open_temporary().unwrap().connect();
            for (at, table) in tables.iter().enumerate() {
                let values: Vec<_> =
                    table.iter().map(|row| format!("({})", row.map(value).join(", "))).collect();
                let create = format!(
                    "CREATE TABLE t{at} (x INT, y INT); INSERT INTO t{at} VALUES {}",
                    values.join(", ")
                );
                connection.execute(&create).unwrap();
            }
            connection
        });
        for joins in queries {
            let (mut from, mut visible) = ("t0".to_owned(), vec!["t0".to_owned()]);
            for ((kind, condition, [a, b]), at) in joins.into_iter().zip(1..) {
                let name = format!("t{at}");
                let on = condition
                    .replace("$N", &name)
                    .replace("$A", &visible[a.index(visible.len())])
                    .replace("$B", &visible[b.index(visible.len())]);
                from += &format!(" {kind} JOIN {name} ON {on}");
                visible.extend(matches!(kind, "" | "LEFT").then_some(name));
            }
            let sql = format!(
                "SELECT t0.y, {}.x, count(*) FROM {from} GROUP BY 1, 2 ORDER BY 1, 2",
                visible[visible.len() - 1]
            );
            assert_eq!(rows(&stressed, &sql), rows(&plain, &sql), "{sql}");
        }
    });
}
