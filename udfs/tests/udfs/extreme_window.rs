use datafusion::arrow::array::AsArray;

use crate::support::{Db, STRING_LAYOUTS};

fn prices() -> Db {
    Db::after(&[
        "CREATE TABLE quote (day BIGINT, price DECIMAL(8, 2)) AS VALUES (1, 9), (2, 9), (3, 3), (4, 3)",
    ])
}

/// The expression's value on each day.
fn daily(db: &Db, expression: &str) -> String {
    db.rows(&format!("SELECT {expression} FROM quote ORDER BY day")).join(",")
}

#[test]
fn ties_go_to_the_earliest_row() {
    let db = prices();
    assert_eq!(daily(&db, "max_by(day, price) OVER (ORDER BY day ROWS 1 PRECEDING)"), "1,1,2,3");
    assert_eq!(daily(&db, "min_by(day, price) OVER (ORDER BY day ROWS 1 PRECEDING)"), "1,1,3,3");
    assert_eq!(daily(&db, "max_by(day, price) OVER (ORDER BY day DESC ROWS 1 PRECEDING)"), "2,2,4,4");
}

#[test]
fn an_opposite_window_does_not_reverse_the_ties() {
    let sql =
        "SELECT max_by(day, price) OVER (ORDER BY day ROWS 1 PRECEDING), sum(day) OVER (ORDER BY day DESC)
        FROM quote ORDER BY day";
    assert_eq!(prices().rows(sql), ["1 | 10", "1 | 9", "2 | 7", "3 | 4"]);
}

#[test]
fn the_default_frame_includes_peers() {
    assert_eq!(daily(&prices(), "max_by(day, day) OVER (ORDER BY price)"), "4,4,4,4");
}

#[test]
fn an_empty_frame_gives_null() {
    let db = prices();
    assert_eq!(
        daily(&db, "max_by(day, price) OVER (ORDER BY day ROWS BETWEEN 2 FOLLOWING AND 3 FOLLOWING)"),
        "3,4,NULL,NULL"
    );
    assert_eq!(daily(&db, "max_by(day, NULL) OVER (ORDER BY day)"), "NULL,NULL,NULL,NULL");
}

#[test]
fn filter_skips_rows() {
    assert_eq!(
        daily(&prices(), "max_by(day, price) FILTER (WHERE day > 1) OVER (ORDER BY day)"),
        "NULL,2,2,2"
    );
}

#[test]
fn any_string_layout_serves_as_x_y_and_sort_key() {
    let db = prices();
    for layout in STRING_LAYOUTS {
        let text = |column| format!("arrow_cast(CAST({column} AS VARCHAR), '{layout}')");
        let call = format!("min_by({0}, {1}) OVER (ORDER BY {0})", text("day"), text("price"));
        assert_eq!(daily(&db, &call), "1,1,3,3");
    }
}

#[test]
fn string_views_do_not_collect_the_input_buffers_once_per_partition() {
    let db = Db::with_partitions(1);
    let text = "arrow_cast('too long to be inlined: ' || CAST(value AS VARCHAR), 'Utf8View')";
    let sql = format!(
        "SELECT max_by(list(text, value), value) OVER (PARTITION BY value / 2 ORDER BY value)
         FROM (SELECT value, {text} AS text FROM range(200))"
    );
    let batches = db.query(&sql).unwrap();
    let texts = batches[0].column(0).as_struct().column(0).as_string_view();
    assert_eq!(texts.value(3), "too long to be inlined: 3");
    assert!(texts.data_buffers().len() <= 100, "{} buffers", texts.data_buffers().len());
}

#[test]
fn huge_offsets_do_not_wrap_around() {
    let db = prices();
    for (units, offset) in [("ROWS", u64::MAX), ("GROUPS", u64::MAX), ("RANGE", i64::MAX as u64)] {
        let call = format!(
            "min_by(day, price) OVER (ORDER BY day {units} BETWEEN {offset} PRECEDING AND {offset} FOLLOWING)"
        );
        assert_eq!(daily(&db, &call), "3,3,3,3");
    }
}

#[test]
fn a_year_before_a_leap_day_is_28_february() {
    let db = Db::after(&["CREATE TABLE quote (day DATE, price INT) AS VALUES
        (DATE '2015-02-27', 9), (DATE '2015-02-28', 8),
        (DATE '2016-02-28', 2), (DATE '2016-02-29', 1), (DATE '2016-03-01', 0)"]);
    assert_eq!(
        daily(
            &db,
            "max_by(day, price) OVER (ORDER BY day RANGE BETWEEN INTERVAL '1 year' PRECEDING AND CURRENT ROW)"
        ),
        "2015-02-27,2015-02-27,2015-02-28,2015-02-28,2016-02-28"
    );
}

#[test]
fn a_frame_may_move_back_at_the_end_of_a_month() {
    let db = Db::after(&["CREATE TABLE quote (day TIMESTAMP, price INT) AS VALUES
        (TIMESTAMP '2023-02-28 12:00:00', 9), (TIMESTAMP '2023-03-30 23:00:00', 2),
        (TIMESTAMP '2023-03-31 01:00:00', 1)"]);
    assert_eq!(
        daily(&db, "max_by(price, price) OVER (ORDER BY day RANGE INTERVAL '1 month' PRECEDING)"),
        "9,2,9"
    );
}

#[test]
fn calls_over_one_window_share_one_sort_and_keep_their_names() {
    let db = prices();
    let sql = "SELECT max_by(day, price) OVER w, max_by(price, price) OVER w,
        min_by(day, price) OVER w, min_by(price, price) OVER w
        FROM quote
        WINDOW w AS (PARTITION BY day % 2 ORDER BY day RANGE BETWEEN 9999 PRECEDING AND CURRENT ROW)";
    assert_eq!((db.operators(sql, "WindowAggExec"), db.operators(sql, "SortExec")), (1, 1));
    let names = db.column_names(sql);
    assert!(names[0].starts_with("max_by(quote.day, quote.price)"), "{names:?}");
}

#[test]
fn bad_calls_are_refused() {
    let db = prices();
    for (window, reason) in [
        ("OVER ()", "needs ORDER BY"),
        ("OVER (RANGE UNBOUNDED PRECEDING)", "needs ORDER BY"),
        ("IGNORE NULLS OVER (ORDER BY day)", "does not take IGNORE NULLS"),
        ("OVER (ORDER BY CAST(day AS VARCHAR) RANGE 1 PRECEDING)", "a RANGE offset needs ORDER BY a number"),
        ("OVER (ORDER BY CAST(day AS DATE) RANGE INTERVAL '-1 day' PRECEDING)", "cannot be negative"),
        ("OVER (ORDER BY day ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW)", "Invalid window frame"),
    ] {
        db.refuses(&format!("SELECT max_by(day, price) {window} FROM quote"), reason);
    }
}
