//! Arrow arrays that other programs have made. They get the types that a table can have, and lose nothing on the way.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, StringViewArray, StructArray};
use datafusion::arrow::compute::cast as arrow_cast;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, Field, FieldRef, Int64Type, IntervalUnit, Time64MicrosecondType, TimeUnit,
};
use datafusion::arrow::util::display::array_value_to_string;
use uuid::Uuid;

use crate::common::{
    ColumnType, Error, MAX_PRECISION, MICROS_PER_DAY, OnFailure, Result, cast, cast_exactly, find_field,
    members,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Parquet { cuts_nanoseconds: bool },
    Program,
}

/// Where there is one. A column of NULLs stays open to any.
pub(crate) fn with_our_type(field: &Field) -> Field {
    use DataType as T;
    let part = |kind: &T| with_our_type(&Field::new("", kind.clone(), true)).data_type().clone();
    let kind = match field.data_type() {
        T::FixedSizeBinary(16) if field.extension_type_name() == Some("arrow.uuid") => T::Utf8View,
        T::Int8 if field.extension_type_name() == Some("arrow.bool8") => T::Boolean,
        T::Struct(fields) => T::Struct(fields.iter().map(|field| with_our_type(field)).collect()),
        T::List(element)
        | T::LargeList(element)
        | T::FixedSizeList(element, _)
        | T::ListView(element)
        | T::LargeListView(element) => T::new_list(with_our_type(element).data_type().clone(), true),
        T::Dictionary(_, values) => part(values),
        T::RunEndEncoded(_, values) => part(values.data_type()),
        T::Null => T::Null,
        // It is for the values to say whether they fit a table's decimal.
        wide @ T::Decimal256(digits, _) if *digits > MAX_PRECISION => wide.clone(),
        other => ColumnType::from_arrow(other).map_or_else(|_| other.clone(), |stored| stored.to_arrow()),
    };
    Field::new(field.name(), kind, true)
}

/// A program's values, as a column of a table.
pub(crate) fn imported(values: &ArrayRef, kind: &DataType) -> Result<ArrayRef> {
    let prepared = prepare(values, kind, Origin::Program)?;
    match prepared.data_type() {
        DataType::Decimal256(..) => cast_exactly(&prepared, kind),
        _ => cast(&prepared, kind, OnFailure::Error),
    }
}

/// Makes decoded values fit for a plain cast to the type that is `shown`.
pub(super) fn prepare(values: &ArrayRef, shown: &DataType, origin: Origin) -> Result<ArrayRef> {
    Ok(match (values.data_type(), shown) {
        // A required field holds some value even where its struct is NULL.
        (DataType::Struct(_), DataType::Struct(shown)) => {
            let fields = values.as_struct().fields();
            let columns = members(values)?;
            let part = |(field, column): (&FieldRef, ArrayRef)| {
                let kind =
                    find_field(shown, field.name()).map_or(field.data_type(), |at| shown[at].data_type());
                let column = prepare(&column, kind, origin)?;
                Ok((Field::new(field.name(), column.data_type().clone(), true), column))
            };
            let (fields, columns): (Vec<_>, Vec<_>) =
                fields.iter().zip(columns).map(part).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.into(), columns, values.nulls().cloned())?)
        }
        (DataType::Dictionary(_, kind), _) if !kind.is_string() => {
            prepare(&arrow_cast(values, kind)?, shown, origin)?
        }
        (DataType::RunEndEncoded(_, field), _) => {
            prepare(&arrow_cast(values, field.data_type())?, shown, origin)?
        }
        (
            DataType::LargeList(element)
            | DataType::FixedSizeList(element, _)
            | DataType::ListView(element)
            | DataType::LargeListView(element),
            DataType::List(_),
        ) => prepare(&arrow_cast(values, &DataType::List(element.clone()))?, shown, origin)?,
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, elements, nulls) = values.as_list::<i32>().clone().into_parts();
            let elements = prepare(&elements, element.data_type(), origin)?;
            let element = Arc::new(Field::new_list_field(elements.data_type().clone(), true));
            Arc::new(ListArray::try_new(element, offsets, elements, nulls)?)
        }
        (DataType::FixedSizeBinary(16), DataType::Utf8View) => Arc::new(
            values
                .as_fixed_size_binary()
                .iter()
                .map(|bytes| Some(Uuid::from_slice(bytes?).ok()?.to_string()))
                .collect::<StringViewArray>(),
        ),
        (
            DataType::Timestamp(TimeUnit::Nanosecond, _)
            | DataType::Time64(TimeUnit::Nanosecond)
            | DataType::Duration(TimeUnit::Nanosecond),
            _,
        ) if origin != (Origin::Parquet { cuts_nanoseconds: true }) => {
            let ticks = arrow_cast(values, &DataType::Int64)?;
            let is_finer = |ticks: Option<i64>| ticks.is_some_and(|ticks| ticks % 1000 != 0);
            if let Some(row) = ticks.as_primitive::<Int64Type>().iter().position(is_finer) {
                let value = array_value_to_string(values, row)?;
                let advice = if origin == Origin::Program {
                    "round the column first"
                } else {
                    "cut_nanoseconds => true drops the rest"
                };
                return Err(Error::data(format!("{value} is finer than a microsecond; {advice}")));
            }
            values.clone()
        }
        // DuckDB gives its HUGEINT as a decimal of 38 digits, though it may have 39.
        (DataType::Decimal128(digits, _), _) if origin == Origin::Program => {
            let checked = values.as_primitive::<Decimal128Type>().validate_decimal_precision(*digits);
            checked.map_err(|_| Error::data(format!("a value has more than {digits} digits")))?;
            values.clone()
        }
        (DataType::Time64(TimeUnit::Microsecond), _) if origin == Origin::Program => {
            let mut times = values.as_primitive::<Time64MicrosecondType>().iter().flatten();
            if !times.all(|micros| (0..MICROS_PER_DAY).contains(&micros)) {
                return Err(Error::data("a TIME is from 00:00 to just before 24:00"));
            }
            values.clone()
        }
        (DataType::Interval(IntervalUnit::DayTime), _) if origin != Origin::Program => {
            return Err(Error::data("an interval would lose its months; leave the column out"));
        }
        _ => values.clone(),
    })
}
