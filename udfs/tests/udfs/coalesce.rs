use crate::support::{Db, STRING_LAYOUTS};

#[test]
fn text_beside_a_date_is_a_date() {
    let db = Db::after(&["CREATE TABLE t (d DATE) AS VALUES (DATE '2020-02-29'), (NULL)"]);
    for function in ["coalesce", "nvl", "ifnull"] {
        let sql = format!(
            "SELECT e, arrow_typeof(e) FROM (SELECT {function}(d, '9999-12-31') AS e FROM t) ORDER BY e"
        );
        assert_eq!(db.rows(&sql), ["2020-02-29 | Date32", "9999-12-31 | Date32"]);
    }
    for layout in STRING_LAYOUTS {
        let call = format!("coalesce(arrow_cast('9999-12-31', '{layout}'), DATE '2020-01-01')");
        assert_eq!(db.select(&format!("arrow_typeof({call})")), "Date32");
    }
}

#[test]
fn a_timestamp_keeps_its_unit_and_zone() {
    let db = Db::after(&["CREATE TABLE t AS SELECT arrow_cast(NULL, 'Timestamp(µs)') AS naive,
        arrow_cast(NULL, 'Timestamp(ms, \"+02:00\")') AS zoned, CAST(NULL AS TIME) AS clock"]);
    for (call, expected) in [
        ("coalesce(naive, '9999-12-31')", "9999-12-31T00:00:00 | Timestamp(µs)"),
        ("coalesce(naive, NULL, DATE '9999-12-31')", "9999-12-31T00:00:00 | Timestamp(µs)"),
        ("nvl(zoned, '9999-12-31')", "9999-12-31T00:00:00+02:00 | Timestamp(ms, \"+02:00\")"),
        ("coalesce(clock, '08:30:00')", "08:30:00 | Time64(ns)"),
    ] {
        assert_eq!(db.select(&format!("{call}, arrow_typeof({call}) FROM t")), expected);
    }
}

#[test]
fn other_types_coerce_as_before() {
    let db = Db::new();
    assert_eq!(
        db.select("coalesce(NULL, 1, 2.5), coalesce(NULL, 'a'), coalesce(NULL, NULL)"),
        "1.0 | a | NULL"
    );
    assert_eq!(db.select("nvl(CAST(1.5 AS DECIMAL(8, 2)), 0)"), "1.50");
}

#[test]
fn later_arguments_are_lazy() {
    let db = Db::after(&["CREATE TABLE t (a INT, b INT) AS VALUES (1, 0), (NULL, 2)"]);
    assert_eq!(
        db.rows("SELECT coalesce(a, 10 / b) AS c, nvl(a, 10 / b) FROM t ORDER BY c"),
        ["1 | 1", "5 | 5"]
    );
}

#[test]
fn bad_calls_are_refused() {
    let db = Db::new();
    db.refuses("SELECT nvl(1, 2, 3)", "nvl takes 2 arguments");
    db.refuses("SELECT coalesce()", "coalesce");
    db.refuses("SELECT coalesce(DATE '2020-01-01', true)", "coalesce");
    let error = db.query("SELECT coalesce(CAST(NULL AS DATE), 'never')").unwrap_err();
    assert!(error.to_string().contains("never"), "{error}");
}
