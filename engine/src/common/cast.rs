//! Converting values from one type to another, the same way in `CAST` and on the way into a table.
//!
//! Arrow's cast does the work, except where it would truncate a number or take it for a count of ticks.

use std::sync::Arc;

use chrono::{DateTime, NaiveDateTime};
use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, IntervalMonthDayNanoArray, ListArray, PrimitiveArray,
    StringArray, StructArray, new_null_array,
};
use datafusion::arrow::compute::kernels::cmp::distinct;
use datafusion::arrow::compute::{CastOptions, cast_with_options, is_null, nullif};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, DurationMicrosecondType, FieldRef, Fields, Float32Type,
    Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit,
    Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
};
use datafusion::arrow::util::display::array_value_to_string;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::float_digits::floats_as_decimals;
use super::intervals::{from_parts, into_parts, parse_interval};
use super::names::fold_case;
use super::timestamp_text::spelt_in_full;
use super::types::ColumnType;

pub(crate) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub(crate) const DURATION: DataType = DataType::Duration(TimeUnit::Microsecond);
pub(crate) const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);
pub(crate) const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const MICROS_PER_SECOND: i64 = 1_000_000;
/// Seconds, whose unscaled values are microseconds.
const SECONDS: DataType = DataType::Decimal128(38, 6);

/// What becomes of a value that the new type cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum OnFailure {
    Error,
    Null,
}

/// The conversions in which we part from Arrow.
enum Conversion {
    Round,
    /// Arrow rounds a long decimal twice, and so may miss the nearest double.
    ToNearestDouble,
    /// By the digits that the float is shown with. Arrow multiplies it, which makes up others.
    FloatToDecimal,
    /// Arrow takes a number that is too large for infinity.
    ToReal,
    FromEpochSeconds,
    /// Arrow takes no time without seconds, and no count of seconds.
    TextToTimestamp,
    ToEpochSeconds,
    ToDuration,
    /// Whole days apart, since the rest is held in nanoseconds.
    ToInterval,
    /// Arrow takes a bare number for months, and knows no `02:30:00`.
    TextToInterval,
    IntervalIntoParts,
    IntervalFromParts,
    /// As Arrow does, without a calendar for each value.
    PartOfMoment,
    Elements,
    Fields,
    /// Text stands in for a type that is still open.
    OnlyNulls,
    Refused,
}

impl Conversion {
    fn between(from: &DataType, to: &DataType) -> Option<Self> {
        use DataType as T;
        let is_day_or_time = |kind: &T| matches!(kind, T::Date32 | T::Date64 | T::Time32(_) | T::Time64(_));
        Some(match (from, to) {
            _ if to.is_integer() && (from.is_floating() || from.is_decimal()) => Self::Round,
            (&T::Decimal128(digits, places), T::Float64) if digits > 15 || places < 0 => {
                Self::ToNearestDouble
            }
            (_, T::Decimal128(..)) if from.is_floating() => Self::FloatToDecimal,
            (T::Float64 | T::Decimal256(..) | T::Utf8 | T::Utf8View, T::Float32) => Self::ToReal,
            (_, T::List(_) | T::Struct(_)) if from.is_string() => Self::OnlyNulls,
            // Arrow would make a list of the one value.
            (_, T::List(_)) if !from.is_nested() && !from.is_null() => Self::Refused,
            (_, T::Timestamp(..)) if from.is_numeric() => Self::FromEpochSeconds,
            (_, T::Timestamp(..)) if from.is_string() => Self::TextToTimestamp,
            (T::Timestamp(..), _) if to.is_numeric() => Self::ToEpochSeconds,
            (T::Interval(_) | T::Time32(_) | T::Time64(_), T::Duration(_)) => Self::ToDuration,
            (T::Duration(_), &INTERVAL) => Self::ToInterval,
            (_, &INTERVAL | &DURATION) if from.is_string() => Self::TextToInterval,
            (&INTERVAL, T::Struct(_)) if *to == ColumnType::Interval.in_parquet().to_arrow() => {
                Self::IntervalIntoParts
            }
            (T::Struct(_), &INTERVAL) if *from == ColumnType::Interval.in_parquet().to_arrow() => {
                Self::IntervalFromParts
            }
            (&TIMESTAMP, T::Date32 | T::Time64(TimeUnit::Microsecond)) => Self::PartOfMoment,
            // Arrow would read 20240101 as a number of days.
            _ if from.is_numeric() && is_day_or_time(to) => Self::Refused,
            _ if is_day_or_time(from) && to.is_numeric() => Self::Refused,
            (T::List(from), T::List(to)) if !is_arrow_cast(from.data_type(), to.data_type()) => {
                Self::Elements
            }
            (T::Struct(from), T::Struct(to)) => {
                let are_alike = |(from, to): (&FieldRef, &FieldRef)| {
                    // Arrow takes a field without a type for one that cannot be NULL.
                    from.name() == to.name()
                        && (from == to || !from.data_type().is_null())
                        && is_arrow_cast(from.data_type(), to.data_type())
                };
                // Without a name in common, as from a row of values, fields go by position.
                let is_positional =
                    from.len() == to.len() && to.iter().all(|field| find_field(from, field.name()).is_none());
                if is_positional || from.len() == to.len() && from.iter().zip(to).all(are_alike) {
                    return None;
                }
                Self::Fields
            }
            _ => return None,
        })
    }
}

/// Whether [`cast`] leaves the work to Arrow.
pub(crate) fn is_arrow_cast(from: &DataType, to: &DataType) -> bool {
    Conversion::between(from, to).is_none()
}

pub(crate) fn cast(array: &dyn Array, to: &DataType, on_failure: OnFailure) -> Result<ArrayRef> {
    let options = CastOptions { safe: on_failure == OnFailure::Null, ..CastOptions::default() };
    let arrow_cast = |array: &dyn Array, to: &DataType| Ok(cast_with_options(array, to, &options)?);
    let from = array.data_type();
    match Conversion::between(from, to) {
        None => with_other_digits(array, to).map_or_else(|| arrow_cast(array, to), Ok),
        Some(Conversion::Round) if from.is_floating() => {
            let floats = arrow_cast(array, &DataType::Float64)?;
            arrow_cast(&floats.as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round), to)
        }
        // Arrow rounds when it drops a decimal's places, though not on the way to an integer.
        Some(Conversion::Round) => arrow_cast(&arrow_cast(array, &DataType::Decimal128(38, 0))?, to),
        Some(Conversion::ToNearestDouble) => {
            let decimals = array.as_primitive::<Decimal128Type>();
            let places = i32::from(decimals.scale());
            let divisor = 10_f64.powi(places);
            // Where both operands are exact, so is the rounding of their quotient.
            let nearest = |unscaled: i128| match (unscaled.unsigned_abs() >> f64::MANTISSA_DIGITS, places) {
                (0, 0..=22) => unscaled as i64 as f64 / divisor,
                _ => format!("{unscaled}e{}", -places).parse().unwrap_or(f64::NAN),
            };
            Ok(Arc::new(decimals.unary::<_, Float64Type>(nearest)))
        }
        Some(Conversion::FloatToDecimal) => {
            let decimals = floats_as_decimals(array, to)?;
            check_range(array, &decimals, to, on_failure).map(|()| decimals)
        }
        Some(Conversion::ToReal) => {
            let narrow =
                |wide: f64| Some(wide as f32).filter(|narrow| narrow.is_finite() == wide.is_finite());
            Ok(Arc::new(map::<Float64Type, Float32Type>(
                &arrow_cast(array, &DataType::Float64)?,
                to,
                on_failure,
                narrow,
            )?))
        }
        Some(Conversion::FromEpochSeconds) => {
            let seconds = arrow_cast(array, &SECONDS)?;
            let moment = |micros| i64::try_from(micros).ok().filter(|&micros| moment(micros).is_some());
            let moments = map::<Decimal128Type, TimestampMicrosecondType>(&seconds, to, on_failure, moment)?;
            // The epoch is an instant, whichever zone shows it.
            let zone = if let DataType::Timestamp(_, zone) = to { zone.clone() } else { None };
            arrow_cast(&moments.with_timezone_opt(zone), to)
        }
        Some(Conversion::TextToTimestamp) => match cast_with_options(array, to, &CastOptions::default())? {
            moments if moments.null_count() == array.logical_null_count() => Ok(moments),
            _ => {
                let texts = arrow_cast(array, &DataType::Utf8View)?;
                arrow_cast(
                    &texts
                        .as_string_view()
                        .iter()
                        .map(|text| text.map(spelt_in_full))
                        .collect::<StringArray>(),
                    to,
                )
            }
        },
        Some(Conversion::ToEpochSeconds) => {
            let micros = arrow_cast(array, &TIMESTAMP)?;
            let micros = micros.as_primitive::<TimestampMicrosecondType>();
            if to.is_integer() {
                return arrow_cast(&micros.unary::<_, Int64Type>(|at| at.div_euclid(MICROS_PER_SECOND)), to);
            }
            arrow_cast(&micros.unary::<_, Decimal128Type>(i128::from).with_data_type(SECONDS), to)
        }
        Some(Conversion::ToDuration) if matches!(from, DataType::Interval(_)) => {
            let intervals = arrow_cast(array, &INTERVAL)?;
            let durations = map::<IntervalMonthDayNanoType, DurationMicrosecondType>(
                &intervals,
                to,
                on_failure,
                |span| {
                    let days = i64::from(span.months) * 30 + i64::from(span.days);
                    days.checked_mul(MICROS_PER_DAY)?.checked_add(span.nanoseconds / 1000)
                },
            )?;
            arrow_cast(&durations, to)
        }
        Some(Conversion::ToDuration) => {
            let steps = [&DataType::Time64(TimeUnit::Microsecond), &DataType::Int64, &DURATION, to];
            steps.into_iter().try_fold(array.slice(0, array.len()), |array, step| arrow_cast(&array, step))
        }
        Some(Conversion::ToInterval) => {
            let interval = |micros: i64| {
                let days = (micros / MICROS_PER_DAY).try_into().ok()?;
                Some(IntervalMonthDayNano::new(0, days, micros % MICROS_PER_DAY * 1000))
            };
            let durations = arrow_cast(array, &DURATION)?;
            Ok(Arc::new(map::<DurationMicrosecondType, IntervalMonthDayNanoType>(
                &durations, to, on_failure, interval,
            )?))
        }
        Some(Conversion::TextToInterval) => {
            let parse =
                |text: Option<&str>| match text.map(|text| parse_interval(text).ok_or(text)).transpose() {
                    Err(text) if on_failure == OnFailure::Error => Err(Error::data(format!(
                        "{text:?} is no interval, such as '1 day 2 hours' or '02:30:00'"
                    ))),
                    parsed => Ok(parsed.ok().flatten()),
                };
            let texts = arrow_cast(array, &DataType::Utf8View)?;
            cast(
                &texts.as_string_view().iter().map(parse).collect::<Result<IntervalMonthDayNanoArray>>()?,
                to,
                on_failure,
            )
        }
        Some(Conversion::IntervalIntoParts) => into_parts(array),
        Some(Conversion::IntervalFromParts) => Ok(from_parts(array.as_struct())),
        Some(Conversion::PartOfMoment) => {
            let moments = array.as_primitive::<TimestampMicrosecondType>();
            Ok(match to {
                DataType::Date32 => {
                    Arc::new(moments.unary::<_, Date32Type>(|at| at.div_euclid(MICROS_PER_DAY) as i32))
                }
                _ => Arc::new(moments.unary::<_, Time64MicrosecondType>(|at| at.rem_euclid(MICROS_PER_DAY))),
            })
        }
        Some(Conversion::Elements | Conversion::Fields) => cast_parts(array, to, on_failure),
        Some(Conversion::OnlyNulls) if array.logical_null_count() == array.len() => {
            Ok(new_null_array(to, array.len()))
        }
        Some(Conversion::OnlyNulls | Conversion::Refused) => {
            Err(Error::sql(format!("{} cannot be cast to {}", type_name(from), type_name(to))))
        }
    }
}

/// Decimals that keep their places and all fit need no copy.
fn with_other_digits(array: &dyn Array, to: &DataType) -> Option<ArrayRef> {
    let (decimals, &DataType::Decimal128(digits, places)) = (array.as_primitive_opt::<Decimal128Type>()?, to)
    else {
        return None;
    };
    let limit = 10_u128.checked_pow(digits.into())?;
    let all_fit = || decimals.values().iter().fold(true, |all, value| all & (value.unsigned_abs() < limit));
    (decimals.scale() == places && (decimals.precision() <= digits || all_fit()))
        .then(|| Arc::new(decimals.clone().with_data_type(to.clone())) as ArrayRef)
}

/// A cast that refuses to round a number, or to drop the time of day.
pub(crate) fn cast_exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let converted = cast(array, to, OnFailure::Error)?;
    check_nothing_lost(array, &converted)?;
    Ok(converted)
}

/// A struct's fields, each NULL where the struct is. Arrow's `flatten` panics on a field of the NULL type.
pub(crate) fn members(values: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let is_absent = is_null(values)?;
    let member = |field: &ArrayRef| {
        Ok(if field.data_type().is_null() { field.clone() } else { nullif(field, &is_absent)? })
    };
    values.as_struct().columns().iter().map(member).collect()
}

fn check_nothing_lost(given: &ArrayRef, converted: &ArrayRef) -> Result<()> {
    use DataType as T;
    let from = given.data_type();
    let to = converted.data_type();
    let compared_as = match (from, to) {
        _ if from == to => return Ok(()),
        (T::List(_), T::List(_)) => {
            return check_nothing_lost(&elements(given), &elements(converted));
        }
        (T::Struct(from), T::Struct(to)) => {
            let given = members(given)?;
            let converted = members(converted)?;
            return from.iter().enumerate().try_for_each(|(position, field)| {
                let place = find_field(to, field.name()).unwrap_or(position);
                converted
                    .get(place)
                    .map_or(Ok(()), |converted| check_nothing_lost(&given[position], converted))
            });
        }
        _ if from.is_string() && to.is_decimal() => &T::Decimal256(76, 38),
        (_, T::Date32) if from.is_string() => &TIMESTAMP,
        (T::Timestamp(..), T::Date32) => from,
        // Hardly any decimal fraction is a float, so the nearest one must do.
        _ if from.is_decimal() && to.is_floating() => return Ok(()),
        _ if from.is_integer() && !to.is_floating() => return Ok(()),
        _ if from.is_numeric() && to.is_numeric() => from,
        _ => return Ok(()),
    };
    let before = cast(given, compared_as, OnFailure::Null)?;
    let differs = distinct(&before, &cast(converted, compared_as, OnFailure::Null)?)?;
    let is_zero = |row: usize| array_value_to_string(given, row).is_ok_and(|shown| shown == "-0.0");
    match differs.values().set_indices().find(|&row| before.is_valid(row) && !is_zero(row)) {
        Some(row) => {
            let value = array_value_to_string(given, row)?;
            Err(Error::data(format!("{value} does not fit {} without loss", type_name(to))))
        }
        None => Ok(()),
    }
}

/// Those that the lists hold, which after slicing are not all of the array's.
fn elements(lists: &ArrayRef) -> ArrayRef {
    let lists = lists.as_list::<i32>();
    let first = lists.value_offsets()[0] as usize;
    let last = lists.value_offsets()[lists.len()] as usize;
    lists.values().slice(first, last - first)
}

/// The field of the same name, in the same case if there is one.
pub(crate) fn find_field(fields: &Fields, name: &str) -> Option<usize> {
    let exact = fields.find(name).map(|(position, _)| position);
    exact.or_else(|| fields.iter().position(|field| fold_case(field.name()) == fold_case(name)))
}

fn cast_parts(array: &dyn Array, to: &DataType, on_failure: OnFailure) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    match to {
        DataType::List(element) => {
            let lists = array.as_list::<i32>();
            let values = cast(lists.values(), element.data_type(), on_failure)?;
            Ok(Arc::new(ListArray::try_new(element.clone(), lists.offsets().clone(), values, nulls)?))
        }
        DataType::Struct(fields) => {
            let given = array.as_struct();
            if let Some(surplus) =
                given.fields().iter().find(|field| find_field(fields, field.name()).is_none())
            {
                return Err(Error::data(format!("{} has no field {}", type_name(to), surplus.name())));
            }
            let columns = fields.iter().map(|field| match find_field(given.fields(), field.name()) {
                Some(position) => cast(given.column(position), field.data_type(), on_failure),
                None => Ok(new_null_array(field.data_type(), given.len())),
            });
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns.collect::<Result<_>>()?, nulls)?))
        }
        other => Err(Error::sql(format!("{} has no parts", type_name(other)))),
    }
}

/// `convert` gives `None` for a value that is out of range for `to`.
fn map<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    array: &dyn Array,
    to: &DataType,
    on_failure: OnFailure,
    convert: impl Fn(From::Native) -> Option<To::Native>,
) -> Result<PrimitiveArray<To>> {
    let converted = array.as_primitive::<From>().unary_opt::<_, To>(convert);
    check_range(array, &converted, to, on_failure).map(|()| converted)
}

/// A value that has become NULL was out of range.
fn check_range(given: &dyn Array, converted: &dyn Array, to: &DataType, on_failure: OnFailure) -> Result<()> {
    if on_failure == OnFailure::Error
        && converted.null_count() > given.null_count()
        && let Some(row) = (0..given.len()).find(|&row| given.is_valid(row) && converted.is_null(row))
    {
        let value = array_value_to_string(given, row)?;
        return Err(Error::data(format!("{value} is out of range for {}", type_name(to))));
    }
    Ok(())
}

/// `None` beyond the calendar, which ends some 260,000 years from now.
pub(crate) fn moment(micros: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).map(|moment| moment.naive_utc())
}

/// The type as SQL spells it, if it has a name there.
pub fn type_name(data_type: &DataType) -> String {
    match (ColumnType::from_arrow(data_type), data_type) {
        (Ok(storable), _) => storable.to_string(),
        (_, DataType::Map(..)) => "MAP".into(),
        (_, DataType::List(element)) => format!("{}[]", type_name(element.data_type())),
        (_, DataType::Struct(_)) => "STRUCT".into(),
        (_, other) => other.to_string(),
    }
}
