//! The audit can fail: each case of `tests/damage.sql` is caught by the checks that it names.

use libtest_mimic::Trial;
use tpcdi::{CheckGroup, audit_checks};
use tpcdi_engine::Database;

use crate::generated::{copy_of, shared};
use crate::trial;

pub fn trials() -> Vec<Trial> {
    let case = |text: &'static str| {
        let (what, rest) = text.split_once("\n-- caught by: ").unwrap();
        let (checks, sql) = rest.split_once('\n').unwrap();
        trial(format!("damage::{}", what.replace(|c: char| !c.is_alphanumeric(), "_")), move || {
            run(checks, sql)
        })
    };
    include_str!("../damage.sql").split("\n-- damage: ").skip(1).map(case).collect()
}

fn run(checks: &str, sql: &str) {
    let check = |text: &str| match text.split_once(' ').unwrap() {
        ("standard", number) => (CheckGroup::Standard, number.parse().unwrap()),
        (_, number) => (CheckGroup::Extra, number.parse().unwrap()),
    };
    let checks: Vec<_> = checks.split(", ").map(check).collect();
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    database.connect().execute(sql).unwrap();
    for (rows, check) in audit_checks(&database, &checks).unwrap().iter().zip(&checks) {
        assert!(rows.iter().any(|row| !row.passed), "{check:?} passes: {rows:#?}");
    }
}
