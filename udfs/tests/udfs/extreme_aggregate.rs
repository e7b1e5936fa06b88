use std::collections::BTreeMap;

use proptest::collection::vec;

use crate::support::{Db, STRING_LAYOUTS, cell, for_all, integers, line, small};

/// `max_by` and `min_by` of the values, which must be the same with and without `GROUP BY`.
fn extremes(db: &Db, arguments: &str, values: &str) -> String {
    let select = format!("max_by({arguments}), min_by({arguments}) FROM (VALUES {values}) AS t (x, y)");
    let ungrouped = db.select(&select);
    assert_eq!(db.select(&format!("{select} GROUP BY random() < 2")), ungrouped);
    ungrouped
}

#[test]
fn null_y_is_skipped_and_null_x_can_win() {
    let db = Db::new();
    assert_eq!(extremes(&db, "x, y", "('a', 1), ('b', NULL), ('c', 2)"), "c | a");
    assert_eq!(extremes(&db, "x, y", "('a', 1), (NULL, 2)"), "NULL | a");
    assert_eq!(extremes(&db, "x, y", "('a', CAST(NULL AS INT))"), "NULL | NULL");
    assert_eq!(extremes(&db, "x, NULL", "('a', 1)"), "NULL | NULL");
    assert_eq!(extremes(&db, "NULL, y", "('a', 1)"), "NULL | NULL");
}

#[test]
fn ties_go_to_the_extreme_x_with_null_lowest() {
    let db = Db::new();
    assert_eq!(extremes(&db, "x, y", "('a', 5), ('b', 5)"), "b | a");
    assert_eq!(extremes(&db, "x, y", "('a', 5), (NULL, 5)"), "a | NULL");
    assert_eq!(extremes(&db, "list(x, y), y", "('a', 5), (NULL, 5)"), "{1: a, 2: 5} | {1: NULL, 2: 5}");
    assert_eq!(extremes(&db, "x, y", "('a', 0.0), ('b', -0.0)"), "b | a");
}

#[test]
fn any_string_layout_serves_as_x_and_y() {
    let db = Db::new();
    for layout in STRING_LAYOUTS {
        let x = format!("arrow_cast(x, '{layout}')");
        let y = format!("arrow_cast(y, '{layout}')");
        let values = "('too long to be inlined', 'z'), ('', ''), ('c', NULL)";
        assert_eq!(extremes(&db, &format!("{x}, {y}"), values), "too long to be inlined | ");
        assert_eq!(
            extremes(&db, &format!("list({x}, 1), {y}"), values),
            "{1: too long to be inlined, 2: 1} | {1: , 2: 1}"
        );
    }
}

#[test]
fn any_orderable_type_serves_as_x_and_y() {
    let db = Db::new();
    for (high, low) in [
        ("true", "false"),
        ("CAST('NaN' AS DOUBLE)", "CAST('inf' AS DOUBLE)"),
        ("CAST(1.5 AS DECIMAL(8, 2))", "CAST(-2 AS DECIMAL(8, 2))"),
        ("arrow_cast(1, 'Timestamp(ms, \"+02:00\")')", "arrow_cast(0, 'Timestamp(ms, \"+02:00\")')"),
        ("list(1, NULL)", "list(1, 2)"),
        ("list(1, 'b')", "list(1, 'a')"),
    ] {
        let values = format!("({high}, {high}), ({low}, {low})");
        assert_eq!(extremes(&db, "x, y", &values), db.select(&format!("{high}, {low}")));
    }
}

#[test]
fn distinct_changes_nothing() {
    let db = Db::new();
    assert_eq!(extremes(&db, "DISTINCT x, y", "(1, 2), (1, 2), (3, 1)"), "1 | 3");
    assert_eq!(extremes(&db, "DISTINCT x, x", "(1, 2), (1, 2), (3, 1)"), "3 | 1");
}

#[test]
fn a_wrong_number_of_arguments_is_refused() {
    Db::new().refuses("SELECT max_by(1)", "requires 2 arguments");
}

#[derive(Clone, Copy, Debug)]
struct Row {
    group: Option<i64>,
    x: Option<i64>,
    y: Option<i64>,
    keep: Option<i64>,
}

/// What `CALLS` should return.
fn naive(rows: &[Row]) -> String {
    let pairs = |filtered: bool| {
        let kept = rows.iter().filter(move |row| !filtered || row.keep.is_some_and(|keep| keep > 0));
        kept.filter_map(|row| Some((row.y?, row.x)))
    };
    let winners = [pairs(false).max(), pairs(false).min(), pairs(true).max(), pairs(true).min()];
    line(winners.map(|winner| cell(winner.and_then(|(_, x)| x))))
}

/// Both the typed and the general accumulator, each with and without a filter.
const CALLS: &str = "max_by(x, y), min_by(CAST(x AS VARCHAR), CAST(y AS VARCHAR)),
    max_by(x, CAST(y AS VARCHAR)) FILTER (WHERE keep > 0),
    min_by(CAST(x AS VARCHAR), y) FILTER (WHERE keep > 0)";

#[test]
fn aggregates_agree_with_a_naive_version() {
    let dbs = [1, 4, 4].map(Db::with_partitions);
    // This one soon gives up on partial aggregation and passes rows on as states.
    dbs[2].run("SET datafusion.execution.skip_partial_aggregation_probe_rows_threshold = 1");
    dbs[2].run("SET datafusion.execution.skip_partial_aggregation_probe_ratio_threshold = 0.0");

    for_all(8, vec((small(12), small(5), small(3), small(3)), 0..80), |rows| {
        let rows: Vec<_> = rows.into_iter().map(|(group, x, y, keep)| Row { group, x, y, keep }).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        rows.iter().for_each(|row| groups.entry(row.group).or_default().push(*row));
        let by_group: Vec<_> = groups.values().map(|rows| naive(rows)).collect();

        let column = |field: fn(&Row) -> Option<i64>| integers(rows.iter().map(field));
        for db in &dbs {
            db.load(
                "t",
                vec![
                    ("g", column(|r| r.group)),
                    ("x", column(|r| r.x)),
                    ("y", column(|r| r.y)),
                    ("keep", column(|r| r.keep)),
                ],
            );
            assert_eq!(db.select(&format!("{CALLS} FROM t")), naive(&rows));
            // Groups of sorted input are emitted a few at a time.
            for input in ["t", "(SELECT * FROM t ORDER BY g LIMIT 1000)"] {
                assert_eq!(
                    db.rows(&format!("SELECT {CALLS} FROM {input} GROUP BY g ORDER BY g NULLS FIRST")),
                    by_group
                );
            }
        }
    });
}
