//! Merging and normalising schemas through the library.

use std::sync::Arc;

use libtest_mimic::Trial;
use tpcdi_engine::arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch};
use tpcdi_engine::arrow::datatypes::{DataType as T, Field, Schema, TimeUnit};
use tpcdi_engine::schema::{merge, normalize, normalize_batch, normalize_name};

use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        old_fields_keep_their_places_at_every_depth,
        types_widen_only_without_loss,
        every_break_is_named,
        names_are_normalized_and_sorted,
        clashing_names_share_a_field_but_never_a_row,
    ]
}

/// A name that ends in `?` is nullable.
fn fields(names: &str) -> Vec<Field> {
    names
        .split(' ')
        .map(|name| Field::new(name.trim_end_matches('?'), T::Int32, name.ends_with('?')))
        .collect()
}

fn within_lists(fields: Vec<Field>, nullable: bool) -> Schema {
    Schema::new(vec![Field::new("items", T::new_list(T::Struct(fields.into()), nullable), false)])
}

fn old_fields_keep_their_places_at_every_depth() {
    for (old, new, merged) in
        [("b d", "a b c", "b d? a? c?"), ("a b? c", "c? b a", "a b? c?"), ("id", "ID", "id? ID?")]
    {
        assert_eq!(
            merge(&Schema::new(fields(old)), &Schema::new(fields(new))).unwrap(),
            Schema::new(fields(merged))
        );
        for nullable in [false, true] {
            let nested = merge(&within_lists(fields(old), false), &within_lists(fields(new), nullable));
            assert_eq!(nested.unwrap(), within_lists(fields(merged), nullable));
        }
    }
}

fn types_widen_only_without_loss() {
    let moment = |unit| T::Timestamp(unit, None);
    for (a, b, wide) in [
        (T::Int32, T::Int64, Some(T::Int64)),
        (T::UInt32, T::Int8, Some(T::Int64)),
        (T::UInt64, T::Int8, Some(T::Decimal128(20, 0))),
        (T::Decimal128(8, 2), T::Decimal128(5, 4), Some(T::Decimal128(10, 4))),
        (T::Int64, T::Decimal128(3, 1), Some(T::Decimal128(20, 1))),
        (T::Int32, T::Float32, Some(T::Float64)),
        (T::Date32, moment(TimeUnit::Microsecond), Some(moment(TimeUnit::Microsecond))),
        (T::Null, T::Utf8, Some(T::Utf8)),
        (T::Int64, T::Float64, None),
        (T::Decimal128(38, 0), T::Decimal128(3, 1), None),
        (moment(TimeUnit::Second), moment(TimeUnit::Nanosecond), None),
        (T::Int32, T::Utf8, None),
        (T::Boolean, T::Int8, None),
    ] {
        let [a, b] = [a, b].map(|kind| Schema::new(vec![Field::new("x", kind, true)]));
        for merged in [merge(&a, &b), merge(&b, &a)] {
            assert_eq!(merged.ok().map(|merged| merged.field(0).data_type().clone()), wide);
        }
    }
}

fn every_break_is_named() {
    let new = vec![
        Field::new("a", T::Utf8, true),
        Field::new("b", T::Int64, true),
        Field::new("c", T::Date32, true),
    ];
    let error = merge(&within_lists(fields("a b c"), true), &within_lists(new, true)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the schemas cannot be merged: items[].a is INTEGER and then VARCHAR; items[].c is INTEGER and then DATE"
    );
}

fn names_are_normalized_and_sorted() {
    assert_eq!(
        ["userID", "HTTPCode", "2nd-line", "größe", "a1B"].map(normalize_name),
        ["user_id", "http_code", "_2nd_line", "gr__e", "a1_b"]
    );
    assert_eq!(
        normalize(&Schema::new(fields("zipCode Age?"))).unwrap(),
        Schema::new(fields("age? zip_code"))
    );
    assert_eq!(
        normalize(&within_lists(fields("zipCode Age?"), true)).unwrap(),
        within_lists(fields("age? zip_code"), true)
    );
}

fn clashing_names_share_a_field_but_never_a_row() {
    let batch = |second: Option<i32>| {
        let snake: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), second]));
        RecordBatch::try_from_iter([
            ("user_id", snake),
            ("userId", Arc::new(Int64Array::from(vec![None, Some(2)]))),
        ])
        .unwrap()
    };
    let normal = normalize_batch(&batch(None)).unwrap();
    assert_eq!(**normal.schema_ref(), Schema::new(vec![Field::new("user_id", T::Int64, true)]));
    assert_eq!(normal.column(0).as_ref(), &Int64Array::from(vec![1, 2]));
    let error = normalize_batch(&batch(Some(3))).unwrap_err().to_string();
    assert_eq!(error, "userId and user_id would both become user_id, and both hold a value in row 2");
}
