//! Random sequences of statements, held against a vector of rows.

use libtest_mimic::Trial;
use proptest::prelude::*;
use tpcdi_engine::Database;

use crate::{check_property, rows, trials};

type Value = Option<i64>;
/// A key and an amount. Keys are few, so that they repeat.
type Row = (Value, Value);

#[derive(Debug, Clone)]
enum Statement {
    Insert(Vec<Row>),
    DeleteIn(Vec<Row>),
    DeleteNotIn(Vec<Row>),
    UpdateAbove(i64),
    UpdateFrom(Vec<Row>),
    Merge { source: Vec<Row>, by_source: bool },
    RolledBack(Vec<Row>),
}

pub fn trials() -> Vec<Trial> {
    trials![statements_match_the_model]
}

fn statements_match_the_model() {
    let value = || prop::option::weighted(0.8, 0..5_i64);
    let some_rows = || prop::collection::vec((value(), value()), 0..5);
    let statement = prop_oneof![
        3 => some_rows().prop_map(Statement::Insert),
        1 => some_rows().prop_map(Statement::DeleteIn),
        1 => some_rows().prop_map(Statement::DeleteNotIn),
        1 => (0..5_i64).prop_map(Statement::UpdateAbove),
        2 => some_rows().prop_map(Statement::UpdateFrom),
        3 => (some_rows(), any::<bool>()).prop_map(|(source, by_source)| Statement::Merge { source, by_source }),
        1 => some_rows().prop_map(Statement::RolledBack),
    ];
    check_property(
        40,
        (prop::collection::vec(statement, 1..12), any::<bool>()),
        |(statements, temporary)| {
            let connection = Database::temporary().unwrap().connect();
            connection
                .execute(&format!(
                    "CREATE {} TABLE t (k BIGINT, v BIGINT)",
                    if temporary { "TEMP" } else { "" }
                ))
                .unwrap();
            let mut model = Vec::new();
            for statement in statements {
                let outcome = connection.execute(&statement.sql());
                let expected = statement.apply(&model);
                assert_eq!(outcome.is_ok(), expected.is_some(), "{statement:?} on {model:?}: {outcome:?}");
                model = expected.unwrap_or(model);
                model.sort_unstable();
                let expected: Vec<_> =
                    model.iter().map(|&(k, v)| format!("{} {}", text(k), text(v))).collect();
                assert_eq!(
                    rows(&connection, "SELECT * FROM t ORDER BY k NULLS FIRST, v NULLS FIRST"),
                    expected,
                    "{statement:?}"
                );
            }
        },
    );
}

fn text(value: Value) -> String {
    value.map_or("NULL".into(), |value| value.to_string())
}

/// A table `s` of these rows, which may be none.
fn source(rows: &[Row]) -> String {
    let values: String = rows.iter().map(|&(k, v)| format!(", ({}, {})", text(k), text(v))).collect();
    format!("(SELECT * FROM (VALUES (-1, -1){values}) AS s (k, v) WHERE k IS DISTINCT FROM -1) AS s")
}

/// The source rows that join a target row.
fn partners(source: &[Row], key: Value) -> Vec<Row> {
    source.iter().copied().filter(|row| key.is_some() && row.0 == key).collect()
}

impl Statement {
    fn sql(&self) -> String {
        match self {
            Self::Insert(rows) => format!("INSERT INTO t SELECT * FROM {}", source(rows)),
            Self::DeleteIn(rows) => format!("DELETE FROM t WHERE k IN (SELECT k FROM {})", source(rows)),
            Self::DeleteNotIn(rows) => {
                format!("DELETE FROM t WHERE k NOT IN (SELECT k FROM {})", source(rows))
            }
            Self::UpdateAbove(bound) => format!("UPDATE t SET k = v, v = k WHERE v > {bound}"),
            Self::UpdateFrom(rows) => {
                format!("UPDATE t SET v = t.v + s.v FROM {} WHERE s.k = t.k", source(rows))
            }
            Self::Merge { source: rows, by_source } => format!(
                "MERGE INTO t USING {} ON t.k = s.k
                 WHEN MATCHED AND s.v = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v
                 WHEN NOT MATCHED AND v > 1 THEN INSERT VALUES (k, v) {}",
                source(rows),
                if *by_source { "WHEN NOT MATCHED BY SOURCE AND v < 3 THEN DELETE" } else { "" }
            ),
            Self::RolledBack(rows) => {
                format!("BEGIN; DELETE FROM t; INSERT INTO t SELECT * FROM {}; ROLLBACK", source(rows))
            }
        }
    }

    /// The table afterwards, or `None` if the statement must fail.
    fn apply(&self, table: &[Row]) -> Option<Vec<Row>> {
        let each = |change: &dyn Fn(Row) -> Option<Row>| {
            table.iter().copied().filter_map(change).collect::<Vec<_>>()
        };
        Some(match self {
            Self::Insert(rows) => [table, rows].concat(),
            Self::DeleteIn(rows) => each(&|row| partners(rows, row.0).is_empty().then_some(row)),
            Self::DeleteNotIn(rows) => {
                let differs = |a: Value, b: Value| a.zip(b).is_some_and(|(a, b)| a != b);
                each(&|row| (!rows.iter().all(|other| differs(other.0, row.0))).then_some(row))
            }
            Self::UpdateAbove(bound) => each(&|(k, v)| Some(if v > Some(*bound) { (v, k) } else { (k, v) })),
            Self::UpdateFrom(rows) | Self::Merge { source: rows, .. }
                if table.iter().any(|row| partners(rows, row.0).len() > 1) =>
            {
                return None;
            }
            Self::UpdateFrom(rows) => each(&|(k, v)| {
                Some((k, partners(rows, k).first().map_or(v, |partner| v.zip(partner.1).map(|(a, b)| a + b))))
            }),
            Self::Merge { source, by_source } => {
                let mut merged = each(&|(k, v)| match partners(source, k).first() {
                    Some(&(_, new)) => (new != Some(0)).then_some((k, new)),
                    None => (!by_source || v.is_none_or(|v| v >= 3)).then_some((k, v)),
                });
                merged
                    .extend(source.iter().filter(|row| partners(table, row.0).is_empty() && row.1 > Some(1)));
                merged
            }
            Self::RolledBack(_) => table.to_vec(),
        })
    }
}
