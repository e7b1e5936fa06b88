//! The text that stands for a value in a hash.
//!
//! Stored hashes depend on every byte of it, so none is left to Arrow's display, which may change.

use std::fmt::Write;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal256Type, Float32Type, Float64Type, Int64Type, TimeUnit, UInt64Type,
};
use datafusion::common::{Result, exec_err};

use crate::calendar::Date;
use crate::types::decoded;

const SECONDS_PER_DAY: i64 = 86_400;

type Writer = Box<dyn Fn(usize, &mut String) -> Result<()>>;

pub(super) struct Texts {
    nulls: Option<NullBuffer>,
    writer: Writer,
}

impl Texts {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        let plain = convert(array, decoded(array.data_type()))?;
        Ok(Self { nulls: plain.logical_nulls(), writer: writer(&plain)? })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn write(&self, row: usize, out: &mut String) -> Result<()> {
        (self.writer)(row, out)
    }

    /// Within a list or struct a value is quoted, so that none can pass for two.
    fn write_part(&self, row: usize, out: &mut String) -> Result<()> {
        if self.is_null(row) {
            return Ok(write!(out, "null")?);
        }
        let mut text = String::new();
        self.write(row, &mut text)?;
        write_quoted(&text, out)
    }
}

fn write_quoted(text: &str, out: &mut String) -> Result<()> {
    Ok(write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))?)
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn writer(array: &ArrayRef) -> Result<Writer> {
    use DataType as T;
    fn each<A: 'static>(
        values: A,
        write: impl Fn(&A, usize, &mut String) -> std::fmt::Result + 'static,
    ) -> Writer {
        Box::new(move |row, out| Ok(write(&values, row, out)?))
    }
    let integers = || -> Result<_> { Ok(convert(array, &T::Int64)?.as_primitive::<Int64Type>().clone()) };
    Ok(match array.data_type().clone() {
        T::Null => Box::new(|_, _| Ok(())),
        T::Boolean => each(array.as_boolean().clone(), |flags, row, out| write!(out, "{}", flags.value(row))),
        T::UInt64 => each(array.as_primitive::<UInt64Type>().clone(), |all, row, out| {
            write!(out, "{}", all.value(row))
        }),
        kind if kind.is_integer() => each(integers()?, |all, row, out| write!(out, "{}", all.value(row))),
        // Adding zero takes the sign off -0.
        T::Float64 => each(array.as_primitive::<Float64Type>().clone(), |all, row, out| {
            write!(out, "{}", all.value(row) + 0.0)
        }),
        T::Float16 | T::Float32 => {
            each(convert(array, &T::Float32)?.as_primitive::<Float32Type>().clone(), |all, row, out| {
                write!(out, "{}", all.value(row) + 0.0)
            })
        }
        T::Decimal32(_, scale)
        | T::Decimal64(_, scale)
        | T::Decimal128(_, scale)
        | T::Decimal256(_, scale) => {
            let wide = convert(array, &T::Decimal256(76, scale.max(0)))?;
            each(wide.as_primitive::<Decimal256Type>().clone(), |all, row, out| {
                out.write_str(&all.value_as_string(row))
            })
        }
        kind if kind.is_string() => {
            each(convert(array, &T::Utf8View)?.as_string_view().clone(), |all, row, out| {
                out.write_str(all.value(row))
            })
        }
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => {
            each(convert(array, &T::LargeBinary)?.as_binary::<i64>().clone(), |all, row, out| {
                all.value(row).iter().try_for_each(|byte| write!(out, "{byte:02X}"))
            })
        }
        T::Date32 | T::Date64 => {
            each(convert(array, &T::Date32)?.as_primitive::<Date32Type>().clone(), |all, row, out| {
                write_date(all.value(row).into(), out)
            })
        }
        T::Time32(_) | T::Time64(_) => {
            let nanos = convert(&convert(array, &T::Time64(TimeUnit::Nanosecond))?, &T::Int64)?;
            each(nanos.as_primitive::<Int64Type>().clone(), |all, row, out| {
                write_time(all.value(row), TimeUnit::Nanosecond, out)
            })
        }
        T::Timestamp(unit, zone) => each(integers()?, move |all, row, out| {
            let day = SECONDS_PER_DAY * ticks_per_second(unit);
            write_date(all.value(row).div_euclid(day), out)?;
            out.push(' ');
            write_time(all.value(row).rem_euclid(day), unit, out)?;
            out.write_str(if zone.is_some() { " +0000" } else { "" })
        }),
        T::List(element) | T::LargeList(element) | T::FixedSizeList(element, _) => {
            let lists = convert(array, &T::LargeList(element))?.as_list::<i64>().clone();
            let elements = Texts::new(lists.values())?;
            Box::new(move |row, out| {
                let start = lists.offsets()[row] as usize;
                let end = lists.offsets()[row + 1] as usize;
                out.push('[');
                for element in start..end {
                    out.push_str(if element > start { "," } else { "" });
                    elements.write_part(element, out)?;
                }
                Ok(out.write_char(']')?)
            })
        }
        T::Struct(fields) => {
            let parts = array.as_struct().columns().iter().map(Texts::new).collect::<Result<Vec<_>>>()?;
            Box::new(move |row, out| {
                out.push('{');
                // A NULL field is left out, so that adding one keeps the hash.
                let present = fields.iter().zip(&parts).filter(|(_, part)| !part.is_null(row));
                for (position, (field, part)) in present.enumerate() {
                    out.push_str(if position > 0 { "," } else { "" });
                    write_quoted(field.name(), out)?;
                    out.push(':');
                    part.write_part(row, out)?;
                }
                Ok(out.write_char('}')?)
            })
        }
        other => return exec_err!("a value of type {other} has no text to hash; cast it first"),
    })
}

fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

fn write_date(days: i64, out: &mut String) -> std::fmt::Result {
    let Date { year, month, day } = Date::from_days(days);
    write!(out, "{year:04}-{month:02}-{day:02}")
}

fn write_time(ticks: i64, unit: TimeUnit, out: &mut String) -> std::fmt::Result {
    let second = ticks_per_second(unit);
    let seconds = ticks / second;
    let nanos = ticks % second * (1_000_000_000 / second);
    write!(out, "{:02}:{:02}:{:02}.{nanos:09}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
