use datafusion::error::DataFusionError;

use crate::support::{Db, STRING_LAYOUTS};

fn three_rows() -> Db {
    Db::after(&[
        "CREATE TABLE t (k INT, x INT, flag BOOLEAN) AS VALUES (1, 10, true), (2, 20, false), (3, NULL, NULL)",
    ])
}

fn message(db: &Db, sql: &str) -> String {
    match db.query(sql).expect_err(sql).find_root() {
        DataFusionError::Execution(message) => message.clone(),
        other => panic!("{sql}\n{other:?}"),
    }
}

#[test]
fn the_message_is_the_arguments_as_text() {
    let db = three_rows();
    let sql = "SELECT error('a ', 1, NULL, ' ', DATE '2020-02-29', ' ',
        CAST(1.5 AS DECIMAL(4, 2)), ' ', list(1, 2))";
    assert_eq!(message(&db, sql), "a 1 2020-02-29 1.50 [1, 2]");
    for layout in STRING_LAYOUTS {
        assert_eq!(message(&db, &format!("SELECT error(arrow_cast('text', '{layout}'))")), "text");
    }
}

#[test]
fn the_message_comes_from_the_failing_row() {
    let db = three_rows();
    assert_eq!(message(&db, "SELECT coalesce(x, error('no x for ', k, x)) FROM t"), "no x for 3");
    assert_eq!(message(&db, "SELECT CASE WHEN x > 15 THEN error('big ', x) ELSE x END FROM t"), "big 20");
    assert_eq!(message(&db, "SELECT coalesce(flag, error('no flag for ', k)) FROM t"), "no flag for 3");
    assert_eq!(
        message(&db, "SELECT k FROM t WHERE CASE WHEN k = 2 THEN error('at ', k) ELSE true END"),
        "at 2"
    );
}

#[test]
fn a_branch_that_is_not_taken_does_not_fail() {
    let db = three_rows();
    for (expression, expected) in [
        ("coalesce(x, error('no'))", ["10", "20"]),
        ("CASE WHEN x < 0 THEN error('no') ELSE x END", ["10", "20"]),
        ("CASE WHEN x > 0 THEN x ELSE error('no') END", ["10", "20"]),
        ("CASE k WHEN 1 THEN 5 WHEN 2 THEN 6 ELSE error('no') END", ["5", "6"]),
        ("CASE WHEN k = 1 THEN 5 WHEN k = 2 THEN 6 ELSE error('no') END", ["5", "6"]),
        ("CASE WHEN x < 0 THEN error('no') END", ["NULL", "NULL"]),
        ("coalesce(flag, error('no'))", ["true", "false"]),
        ("CASE WHEN x < 0 THEN error('no') ELSE flag END", ["true", "false"]),
        ("CASE WHEN k = 1 THEN true WHEN k = 2 THEN false ELSE error('no') END", ["true", "false"]),
        // Constant folding.
        ("coalesce(1, error('no'))", ["1", "1"]),
        ("CASE WHEN 1 = 2 THEN error('no') ELSE k END", ["1", "2"]),
        // Common subexpressions.
        ("coalesce(x, error('no')) + coalesce(x, error('no')) + coalesce(k, error('no'))", ["21", "42"]),
    ] {
        assert_eq!(
            db.rows(&format!("SELECT {expression} FROM t WHERE k < 3 ORDER BY k")),
            expected,
            "{expression}"
        );
    }
}

#[test]
fn a_boolean_case_stays_lazy_when_its_other_branches_are_mixed() {
    let db = three_rows();
    let guard =
        "CASE WHEN k > 1 THEN coalesce(flag, k = 3, error('inner')) OR k = 2 WHEN k = 1 THEN flag END";
    assert_eq!(db.select(&format!("count(*) FROM t WHERE {guard}")), "3");
    let nested = "CASE WHEN x > 15 THEN CASE WHEN k < 2 THEN error('no') ELSE flag END ELSE true END";
    assert_eq!(db.rows(&format!("SELECT {nested} FROM t ORDER BY k")), ["true", "false", "true"]);
    assert_eq!(message(&db, "SELECT CASE WHEN x > 15 THEN error('at ', k) ELSE flag END FROM t"), "at 2");
}

#[test]
fn a_guard_has_the_type_of_its_value() {
    let select =
        "arrow_typeof(coalesce(x, error('no'))), arrow_typeof(CASE WHEN x < 0 THEN error('no') ELSE x END)";
    assert_eq!(three_rows().select(&format!("{select} FROM t WHERE k = 1")), "Int32 | Int32");
}

#[test]
fn without_rows_nothing_fails() {
    let db = three_rows();
    db.run("CREATE TABLE nothing (k INT)");
    db.run("CREATE VIEW failing AS SELECT error('no')");
    assert!(db.rows("SELECT error('no') FROM nothing").is_empty());
    assert!(db.rows("SELECT error('no ', k) FROM t WHERE k > 3").is_empty());
    assert_eq!(db.operators("SELECT * FROM failing", "error("), 1);
}
