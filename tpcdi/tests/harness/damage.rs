//! The audit can fail: each case of `tests/damage.sql` is caught by the checks that it names.

use libtest_mimic::Trial;
use tpcdi::audit_checks;
use tpcdi_engine::Database;

use crate::generated::{copy_of, shared};
use crate::{rows, trial};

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
    let checks: Vec<_> = checks.split(", ").map(|number| number.parse().unwrap()).collect();
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    database.connect().execute(sql).unwrap();
    let results = audit_checks(&database, &checks).unwrap();
    for check in checks {
        let failed = results.iter().find(|row| row.check == check && !row.passed);
        let failed = failed.unwrap_or_else(|| panic!("check {check} passes"));
        // The query must work in a session that knows nothing of the audit.
        let pasted = rows(&database.connect(), failed.query.as_ref().unwrap());
        assert!(
            pasted.len() >= failed.offenders.as_ref().map_or(0, |sample| sample.rows.len()),
            "{failed:#?}"
        );
    }
}
