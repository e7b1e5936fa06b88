//! The audit notices one wrong value in any column of any table, and shows its row.

use libtest_mimic::Trial;
use tpcdi::{audit, audit_checks};
use tpcdi_engine::Database;

use crate::generated::{copy_of, shared};
use crate::{rows, trial, trials};

/// The checks that are tried for each table, since a whole audit for each column would take too long.
const CHECKS: [(&str, &[usize]); 19] = [
    ("DimAccount", &[201, 16, 17, 23, 26]),
    ("DimBroker", &[202, 9, 10, 11, 12, 13]),
    ("DimCompany", &[203, 66, 71, 227, 228]),
    ("DimCustomer", &[204, 30, 31, 36]),
    ("DimDate", &[205]),
    ("DimSecurity", &[206, 53, 54, 58, 59, 62]),
    ("DimTime", &[207]),
    ("DimTrade", &[208, 238]),
    ("FactCashBalances", &[209, 239]),
    ("FactHoldings", &[210, 121, 237]),
    ("FactMarketHistory", &[211, 234, 240, 232, 235]),
    ("FactWatches", &[212, 241]),
    ("Financial", &[213]),
    ("Industry", &[214]),
    ("Prospect", &[215, 225]),
    ("StatusType", &[216]),
    ("TaxRate", &[217]),
    ("TradeType", &[218]),
    ("DImessages", &[219, 233]),
];

pub fn trials() -> Vec<Trial> {
    let each =
        CHECKS.map(|(table, checks)| trial(format!("spoilt_columns::{table}"), move || spoil(table, checks)));
    each.into_iter()
        .chain(trials![spoilt_columns_are_named, a_dropped_column_fails_checks_and_not_the_audit])
        .collect()
}

/// A value close to the right one. A surrogate key becomes that of a neighbour.
fn near(column: &str, kind: &str) -> String {
    match kind.split('(').next().unwrap() {
        "BOOLEAN" => format!("NOT {column}"),
        "VARCHAR" => format!("CASE WHEN {column} LIKE 'Q%' THEN 'R' ELSE 'Q' END || substr({column}, 2)"),
        "DATE" => format!("{column} - 1"),
        "TIME" => {
            format!("CASE WHEN {column} = TIME '12:00:00' THEN TIME '12:00:01' ELSE TIME '12:00:00' END")
        }
        "DECIMAL" => format!("{column} + 0.01"),
        _ => format!("CASE WHEN {column} > 0 THEN {column} - 1 ELSE {column} + 1 END"),
    }
}

fn spoil(table: &str, checks: &[usize]) {
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    let connection = database.connect();
    let failures =
        |checks: &[usize]| audit_checks(&database, checks).unwrap().into_iter().filter(|row| !row.passed);
    assert_eq!(failures(checks).count(), 0);
    let columns = rows(&connection, &format!("DESCRIBE {table}"));
    let columns = columns.iter().map(|facts| facts.split(" | ").collect::<Vec<_>>());
    // No source file says when a message was written.
    let columns: Vec<_> = columns.filter(|facts| facts[0] != "MessageDateAndTime").collect();
    let print =
        format!("fingerprint({})", columns.iter().map(|facts| facts[0]).collect::<Vec<_>>().join(", "));
    let is_checked = if table == "DImessages" {
        "MessageSource = 'DimCustomer' AND MessageType = 'Alert'"
    } else {
        "true"
    };
    connection.execute(&format!("CREATE TEMPORARY TABLE Original AS FROM {table}")).unwrap();
    for facts in &columns {
        let column = facts[0];
        let value = near(facts[0], facts[1]);
        let one_row = format!(
            "{print} = (SELECT min({print}) FROM Original WHERE {column} IS NOT NULL AND {is_checked})"
        );
        let spoilt =
            connection.execute(&format!("UPDATE {table} SET {column} = {value} WHERE {one_row}")).unwrap();
        assert_eq!(spoilt, 1, "{column}");
        let failed = checks.iter().find_map(|&check| failures(&[check]).next());
        let failed = failed.unwrap_or_else(|| panic!("a wrong {column} goes unnoticed"));
        assert!(failed.offenders.is_some(), "a wrong {column} shows no row: {failed:#?}");
        connection.execute(&format!("TRUNCATE {table}; INSERT INTO {table} FROM Original")).unwrap();
    }
}

fn spoilt_columns_are_named() {
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    let spoil = "UPDATE DimTrade SET CashFlag = NOT CashFlag, ExecutedBy = 'x' WHERE TradeID IN (7, 70);
        UPDATE DimBroker SET FirstName = LastName, LastName = FirstName";
    database.connect().execute(spoil).unwrap();
    let report = audit(&database, &|_| {}).unwrap();
    let failed: Vec<_> =
        report.standard.rows.iter().chain(&report.extra.rows).filter(|row| !row.passed).collect();
    let verdicts: Vec<_> =
        failed.iter().map(|row| row.actual.as_ref().unwrap().split_once(", ").unwrap().1).collect();
    assert_eq!(verdicts, ["wrong in FirstName, LastName", "wrong in CashFlag, ExecutedBy"]);
    let sample = failed[1].offenders.as_ref().unwrap();
    assert_eq!(sample.columns, ["TradeID", "CashFlag", "ExecutedBy"]);
    assert_eq!(sample.rows.iter().map(|row| row[0].as_deref().unwrap()).collect::<Vec<_>>(), ["7", "70"]);
    assert_eq!(rows(&database.connect(), failed[1].query.as_ref().unwrap()).len(), 2);
}

fn a_dropped_column_fails_checks_and_not_the_audit() {
    let copy = copy_of(&shared().warehouse);
    let database = Database::open(copy.path()).unwrap();
    database.connect().execute("ALTER TABLE DimCustomer DROP COLUMN IsCurrent").unwrap();
    let report = audit(&database, &|_| {}).unwrap();
    let schema = report.extra.rows.iter().find(|row| row.check == 253).unwrap();
    let column = [Some("DimCustomer"), Some("IsCurrent"), Some("BOOLEAN NOT NULL"), None];
    assert_eq!(schema.offenders.as_ref().unwrap().rows, [column.map(|it| it.map(String::from))]);
    assert!(report.standard.failed > 0 && report.standard.passed > 0);
}
