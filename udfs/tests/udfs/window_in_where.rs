use crate::support::Db;

fn events() -> Db {
    Db::after(&["CREATE TABLE event (day INT, hour INT) AS VALUES (1, 9), (1, 17), (2, 9)"])
}

const LAST_OF_DAY: &str = "row_number() OVER (PARTITION BY day ORDER BY hour DESC) = 1";

#[test]
fn select_list_windows_see_only_surviving_rows() {
    let db = events();
    let ends = |clause| {
        db.rows(&format!(
            "SELECT day, lead(day) OVER (ORDER BY day, hour DESC) FROM event
             {clause} {LAST_OF_DAY} ORDER BY day"
        ))
    };
    assert_eq!(ends("WHERE"), ["1 | 2", "2 | NULL"]);
    assert_eq!(ends("QUALIFY"), ["1 | 1", "2 | NULL"]);
}

#[test]
fn windows_in_where_see_rows_that_other_conditions_reject() {
    let db = events();
    assert_eq!(db.rows(&format!("SELECT * FROM event WHERE hour < 12 AND {LAST_OF_DAY}")), ["2 | 9"]);
    assert_eq!(db.rows("SELECT * FROM event WHERE day = 2 AND count(*) OVER () = 3"), ["2 | 9"]);
}

#[test]
fn the_same_call_in_the_select_list_is_computed_again() {
    let call = "row_number() OVER (ORDER BY day, hour)";
    let sql = format!("SELECT {call} AS n, hour FROM event WHERE {call} > 1 ORDER BY n");
    assert_eq!(events().rows(&sql), ["1 | 17", "2 | 9"]);
}

#[test]
fn several_windows_leave_no_columns_behind() {
    let sql = format!(
        "SELECT * FROM event WHERE {LAST_OF_DAY} AND max_by(hour, hour) OVER (ORDER BY day, hour) = hour
        AND surrogate_key_int64() OVER (PARTITION BY day) = 0"
    );
    assert_eq!(events().rows(&sql), ["1 | 17"]);
}

#[test]
fn it_works_in_subqueries_and_over_joins_and_below_aggregates() {
    let db = events();
    assert_eq!(db.select(&format!("(SELECT sum(hour) FROM event WHERE {LAST_OF_DAY})")), "26");
    let nested = format!(
        "* FROM (SELECT * FROM event WHERE {LAST_OF_DAY}) WHERE row_number() OVER (ORDER BY day) = 2"
    );
    assert_eq!(db.select(&nested), "2 | 9");
    let joined =
        "* FROM event a JOIN event b USING (day) WHERE row_number() OVER (ORDER BY a.hour - b.hour) = 1";
    assert_eq!(db.select(joined), "1 | 9 | 17");
}
