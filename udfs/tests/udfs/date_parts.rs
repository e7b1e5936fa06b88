use std::sync::Arc;

use datafusion::arrow::array::{Date32Array, RecordBatch};
use datafusion::prelude::SessionContext;

use crate::support::Db;

fn parts(db: &Db, moment: &str) -> String {
    db.select(&format!("year(m), quarter(m), month(m), day(m) FROM (SELECT {moment} AS m)"))
}

#[test]
fn dates_timestamps_text_and_null() {
    let db = Db::new();
    assert_eq!(parts(&db, "DATE '9999-12-31'"), "9999 | 4 | 12 | 31");
    assert_eq!(parts(&db, "TIMESTAMP '1969-03-31 23:59:59'"), "1969 | 1 | 3 | 31");
    assert_eq!(parts(&db, "arrow_cast('9999-12-31', 'Timestamp(µs)')"), "9999 | 4 | 12 | 31");
    assert_eq!(
        parts(&db, "arrow_cast('2020-12-31T23:00:00Z', 'Timestamp(s, \"+02:00\")')"),
        "2021 | 1 | 1 | 1"
    );
    assert_eq!(parts(&db, "'2024-02-29'"), "2024 | 1 | 2 | 29");
    assert_eq!(parts(&db, "NULL"), "NULL | NULL | NULL | NULL");
}

#[test]
fn dates_agree_with_extract() {
    let db = Db::over(SessionContext::new());
    tpcdi_udfs::register_all(&db.ctx).unwrap();
    // Every day of one 400-year cycle, and a sample from before year 0 to after 9999.
    let days = Date32Array::from_iter_values((-50_000..96_097).chain((-800_000..3_000_000).step_by(997)));
    db.ctx.register_batch("t", RecordBatch::try_from_iter([("d", Arc::new(days) as _)]).unwrap()).unwrap();
    let agree = ["year", "quarter", "month", "day"].map(|part| format!("{part}(d) = extract({part} FROM d)"));
    assert_eq!(db.select(&format!("bool_and({}) FROM t", agree.join(" AND "))), "true");
}

#[test]
fn the_ends_of_the_date_range_do_not_overflow() {
    let db = Db::new();
    assert_eq!(parts(&db, "arrow_cast(CAST(2147483647 AS INT), 'Date32')"), "5881580 | 3 | 7 | 11");
    assert_eq!(parts(&db, "arrow_cast(CAST(-2147483648 AS INT), 'Date32')"), "-5877641 | 2 | 6 | 23");
}

#[test]
fn bad_calls_are_refused() {
    let db = Db::new();
    db.refuses("SELECT year(2020)", "year takes a date or a timestamp, not Int64");
    db.refuses("SELECT day(current_date, 1)", "requires 1 argument");
}
