use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Decimal128Array};
use datafusion::arrow::datatypes::{Decimal128Type, i256};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{Db, for_all, row_numbers};

const NINES: &str = "CAST('99999999999999999999999999999999999999' AS DECIMAL(38, 0))";
const TINY: &str = "CAST('0.00000000000000000000000000000000000001' AS DECIMAL(38, 38))";

#[test]
fn halves_round_away_from_zero() {
    let db = Db::new();
    let halves = "round_div(1, 8, 2), round_div(-1, 8, 2), round_div(1, -8, 2), round_div(-1, -8, 2)";
    assert_eq!(db.select(halves), "0.13 | -0.13 | -0.13 | 0.13");
    assert_eq!(db.select("arrow_typeof(round_div(1, 8, 2))"), "Decimal128(38, 2)");
}

#[test]
fn the_quotient_is_rounded_only_once() {
    assert_eq!(Db::new().select("round_div(4999999999, 1000000000000, 2)"), "0.00");
}

#[test]
fn null_wins_over_division_by_zero() {
    assert_eq!(Db::new().select("round_div(NULL, 0, 2), round_div(1, NULL, 2)"), "NULL | NULL");
}

#[test]
fn extreme_operands_are_exact() {
    let db = Db::new();
    assert_eq!(db.select("round_div(-9223372036854775808, -1, 0)"), "9223372036854775808");
    assert_eq!(db.select("round_div(18446744073709551615, 2, 0)"), "9223372036854775808");
    assert_eq!(db.select(&format!("round_div({NINES}, {NINES}, 3)")), "1.000");
    assert_eq!(
        db.select(&format!("round_div({TINY}, {NINES}, 0), round_div(0, {TINY}, 38) = {TINY} - {TINY}")),
        "0 | true"
    );
}

#[test]
fn bad_calls_are_refused() {
    let db = Db::after(&["CREATE TABLE t (n INT) AS VALUES (1), (0)"]);
    db.refuses("SELECT round_div(7, n, 2) FROM t", "division by zero in round_div: 7 / 0");
    db.refuses(&format!("SELECT round_div({NINES}, 1, 1)"), "overflow");
    db.refuses(&format!("SELECT round_div({NINES}, {TINY}, 38)"), "overflow");
    db.refuses("SELECT round_div(1, 1, 38)", "does not fit DECIMAL(38, 38)");
    db.refuses("SELECT round_div(CAST(1 AS DOUBLE), 2, 2)", "not Float64");
    db.refuses("SELECT round_div(1, 2)", "requires 3 arguments");
    for places in ["n", "-1", "39", "300", "NULL", "'2'", "1.5"] {
        db.refuses(&format!("SELECT round_div(1, 2, {places}) FROM t"), "integer constant from 0 to 38");
    }
}

#[test]
fn the_result_is_the_nearest_decimal() {
    let operand = || prop_oneof![-20..20_i128, any::<i64>().prop_map(i128::from), -(1_i128 << 70)..1 << 70];
    let pairs = vec((operand(), operand().prop_filter("a divisor", |&divisor| divisor != 0)), 1..40);
    let db = Db::new();
    for_all(60, (pairs, 0..22_i8, 0..8_i8, 0..8_i8), |(pairs, a_scale, b_scale, places)| {
        let decimals = |values: Vec<i128>, scale| -> ArrayRef {
            Arc::new(Decimal128Array::from(values).with_precision_and_scale(38, scale).unwrap())
        };
        let (a, b) = pairs.iter().copied().unzip();
        db.load(
            "t",
            vec![("i", row_numbers(pairs.len())), ("a", decimals(a, a_scale)), ("b", decimals(b, b_scale))],
        );
        let batches = db.query(&format!("SELECT round_div(a, b, {places}) FROM t ORDER BY i")).unwrap();
        let actual: Vec<_> = batches
            .iter()
            .flat_map(|batch| batch.column(0).as_primitive::<Decimal128Type>().values().to_vec())
            .collect();

        let scaled = |value: i128, digits: i8| {
            i256::from_i128(value.abs()) * i256::from_i128(10_i128.pow(digits as u32))
        };
        let nearest = |&(a, b): &(i128, i128)| {
            let n = scaled(a, places + b_scale);
            let d = scaled(b, a_scale);
            ((n + n + d) / (d + d)).as_i128() * a.signum() * b.signum()
        };
        assert_eq!(actual, pairs.iter().map(nearest).collect::<Vec<_>>());
    });
}
