use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ListArray};
use datafusion::arrow::datatypes::Int64Type;
use proptest::collection::vec;
use proptest::option;

use crate::support::{Db, STRING_LAYOUTS, cell, for_all, line, row_numbers, small};

#[test]
fn list_keeps_order_and_nulls() {
    assert_eq!(Db::new().select("list(3, NULL, 1), list(NULL), list()"), "[3, NULL, 1] | [NULL] | []");
}

#[test]
fn list_widens_within_a_family() {
    let db = Db::new();
    for (values, expected) in [
        ("CAST(1 AS SMALLINT), 9000000000", "[1, 9000000000]"),
        ("-1, 18446744073709551615", "[-1, 18446744073709551615]"),
        ("CAST(100.5 AS DECIMAL(4, 1)), CAST(0.25 AS DECIMAL(2, 2))", "[100.50, 0.25]"),
        ("CAST(0.5 AS REAL), CAST(0.25 AS DOUBLE)", "[0.5, 0.25]"),
        (
            "arrow_cast(1, 'Timestamp(s)'), arrow_cast(1, 'Timestamp(ms)')",
            "[1970-01-01T00:00:01, 1970-01-01T00:00:00.001]",
        ),
        ("list(1), list(NULL)", "[[1], [NULL]]"),
    ] {
        assert_eq!(db.select(&format!("list({values})")), expected);
    }
}

#[test]
fn list_never_coerces_across_families() {
    let db = Db::new();
    for (values, expected) in [
        ("1, '2'", "{1: 1, 2: 2}"),
        ("'007', 1, NULL", "{1: 007, 2: 1, 3: NULL}"),
        ("'a', DATE '2020-02-29', true", "{1: a, 2: 2020-02-29, 3: true}"),
        ("9007199254740993, CAST(0.5 AS DOUBLE)", "{1: 9007199254740993, 2: 0.5}"),
        ("CAST(1 AS DECIMAL(38, 0)), CAST(0.5 AS DECIMAL(2, 1))", "{1: 1, 2: 0.5}"),
    ] {
        assert_eq!(db.select(&format!("list({values})")), expected);
    }
}

#[test]
fn subscripts_count_alike_on_lists_and_structs() {
    let db = Db::after(&["CREATE TABLE t AS SELECT list(1, 2) AS same, list(1, '2') AS mixed, 1 AS n"]);
    for l in ["same", "mixed"] {
        let subscripts = format!("{l}[1], {l}[2], {l}[-1], {l}[-2], {l}[0], {l}[3], {l}[-3] FROM t");
        assert_eq!(db.select(&subscripts), "1 | 2 | 2 | 1 | NULL | NULL | NULL");
    }
    assert_eq!(
        db.select("arrow_typeof(mixed[1]), arrow_typeof(mixed[2]), same[n] FROM t"),
        "Int64 | Utf8 | 1"
    );
    db.refuses("SELECT mixed[n] FROM t", "must be an integer constant");
}

#[test]
fn first_difference_compares_by_position() {
    let db = Db::new();
    for (a, b, expected) in [
        ("list(4, 8)", "list(4, 6)", "8"),
        ("list(4, 8)", "list(4, 8)", "NULL"),
        ("list(4, 8)", "list(4)", "8"),
        ("list(4)", "list(4, 8)", "NULL"),
        ("list(5)", "list(4, 8)", "5"),
        ("list(4, 8)", "NULL", "4"),
        ("NULL", "list(4)", "NULL"),
        ("list()", "NULL", "NULL"),
        ("NULL", "NULL", "NULL"),
        ("list(4, NULL, 7)", "list(4, NULL, 9)", "7"),
        ("list(4, NULL, 7)", "list(4, 6, 9)", "NULL"),
        ("arrow_cast([4, 8], 'LargeList(Int32)')", "arrow_cast([4, 6], 'FixedSizeList(2, Int64)')", "8"),
    ] {
        assert_eq!(db.select(&format!("list_first_difference({a}, {b})")), expected, "{a} and {b}");
    }
}

#[test]
fn sorting_keeps_duplicates_and_puts_nulls_last() {
    let db = Db::new();
    for (list, expected) in [
        ("list(7, NULL, 2, 7)", "[2, 7, 7, NULL]"),
        ("NULL", "NULL"),
        ("list()", "[]"),
        ("list(NULL, NULL)", "[NULL, NULL]"),
    ] {
        assert_eq!(db.select(&format!("list_sort_asc_null_last({list})")), expected);
    }
}

#[test]
fn string_layouts_mix_freely() {
    let db = Db::after(&["CREATE TABLE t AS VALUES ('pear', 'an apple, too long to inline')"]);
    for first in STRING_LAYOUTS {
        for second in STRING_LAYOUTS {
            let a = format!("arrow_cast(column1, '{first}')");
            let b = format!("arrow_cast(column2, '{second}')");
            let calls = format!(
                "list_sort_asc_null_last(list({a}, {b})), list_first_difference(list({a}), list({b}))"
            );
            assert_eq!(db.select(&format!("{calls} FROM t")), "[an apple, too long to inline, pear] | pear");
        }
    }
}

#[test]
fn bad_calls_are_refused() {
    let db = Db::new();
    db.refuses("SELECT list_sort_asc_null_last(1)", "takes lists, not Int64");
    db.refuses("SELECT list_sort_asc_null_last(list(1, 'a'))", "cast the elements to a common type");
    db.refuses("SELECT list_first_difference(list(1), list('1'))", "cannot compare Int64 with Utf8");
    db.refuses("SELECT list_first_difference(list(1))", "requires 2 arguments");
}

type List = Option<Vec<Option<i64>>>;

fn naive_first_difference(a: &List, b: &List) -> Option<i64> {
    let b = b.clone().unwrap_or_default();
    *a.as_ref()?.iter().enumerate().find(|&(position, own)| b.get(position) != Some(own))?.1
}

fn naive_sort(list: &List) -> Option<String> {
    let mut list = list.clone()?;
    list.sort_by_key(|&element| (element.is_none(), element));
    Some(format!("[{}]", list.into_iter().map(cell).collect::<Vec<_>>().join(", ")))
}

#[test]
fn kernels_agree_with_naive_versions() {
    let list = || option::weighted(0.85, vec(small(3), 0..5));
    let column =
        |lists: Vec<List>| -> ArrayRef { Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists)) };
    let db = Db::new();
    for_all(30, vec((list(), list()), 0..40), |pairs| {
        let (a, b) = pairs.iter().cloned().unzip();
        db.load("t", vec![("i", row_numbers(pairs.len())), ("a", column(a)), ("b", column(b))]);
        let expected = pairs.iter().enumerate().map(|(i, (a, b))| {
            let difference = cell(naive_first_difference(a, b));
            line([format!("[{i}, {difference}]"), cell(naive_sort(a))])
        });
        assert_eq!(
            db.rows(
                "SELECT list(i, list_first_difference(a, b)), list_sort_asc_null_last(a) FROM t ORDER BY i"
            ),
            expected.collect::<Vec<_>>()
        );
    });
}
