//! The types of a Parquet file's columns, and their values where Arrow's reader would lose something.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, StringViewArray, StructArray};
use datafusion::arrow::compute::cast as arrow_cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Int64Type, IntervalUnit, TimeUnit};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use datafusion::parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::common::{ColumnType, Error, MAX_PRECISION, Result, find_field, members};
use uuid::Uuid;

/// What to ask Arrow's reader for. It counts an INT96 in nanoseconds, which wrap around after 2262.
pub(super) fn decoded_fields(fields: &Fields, leaves: &[ColumnDescPtr]) -> Fields {
    retype(fields, &mut leaves.iter(), |kind, leaf| {
        match (kind, leaf.physical_type(), leaf.converted_type()) {
            (DataType::Timestamp(_, zone), PhysicalType::INT96, _) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            (DataType::Binary, _, ConvertedType::ENUM | ConvertedType::JSON) => DataType::Utf8,
            _ => kind.clone(),
        }
    })
}

/// With the types that a table could have, where there are any. A column of NULLs stays open to any.
pub(super) fn shown_fields(decoded: &Fields, leaves: &[ColumnDescPtr]) -> Fields {
    let with_uuids = retype(decoded, &mut leaves.iter(), |kind, leaf| match leaf.logical_type_ref() {
        Some(LogicalType::Uuid) => DataType::Utf8View,
        _ => kind.clone(),
    });
    with_uuids.iter().map(|field| normalized(field)).collect()
}

fn normalized(field: &Field) -> Field {
    let kind = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| normalized(field)).collect()),
        DataType::List(element) | DataType::LargeList(element) => {
            DataType::new_list(normalized(element).data_type().clone(), true)
        }
        DataType::Null => DataType::Null,
        // It is for the values to say whether they fit a table's decimal.
        wide @ DataType::Decimal256(digits, _) if *digits > MAX_PRECISION => wide.clone(),
        other => ColumnType::from_arrow(other).map_or_else(|_| other.clone(), |stored| stored.to_arrow()),
    };
    Field::new(field.name(), kind, true)
}

/// Arrow's plain fields and the file's `leaves` come in the same order.
fn retype(
    fields: &[FieldRef],
    leaves: &mut std::slice::Iter<ColumnDescPtr>,
    leaf_type: fn(&DataType, &ColumnDescriptor) -> DataType,
) -> Fields {
    let field = |field: &FieldRef| {
        let mut part = |part: &FieldRef| retype(std::slice::from_ref(part), leaves, leaf_type)[0].clone();
        let kind = match field.data_type() {
            DataType::List(element) => DataType::List(part(element)),
            DataType::LargeList(element) => DataType::LargeList(part(element)),
            DataType::FixedSizeList(element, length) => DataType::FixedSizeList(part(element), *length),
            DataType::Map(entries, is_sorted) => DataType::Map(part(entries), *is_sorted),
            DataType::Struct(fields) => DataType::Struct(retype(fields, leaves, leaf_type)),
            plain => leaves.next().map_or_else(|| plain.clone(), |leaf| leaf_type(plain, leaf)),
        };
        Field::clone(field).with_data_type(kind)
    };
    fields.iter().map(field).collect()
}

/// Makes decoded values fit for a plain cast to the type that is `shown`.
pub(super) fn prepare(values: &ArrayRef, shown: &DataType, cuts_nanoseconds: bool) -> Result<ArrayRef> {
    Ok(match (values.data_type(), shown) {
        // A required field holds some value even where its struct is NULL.
        (DataType::Struct(_), DataType::Struct(shown)) => {
            let fields = values.as_struct().fields();
            let columns = members(values)?;
            let part = |(field, column): (&FieldRef, ArrayRef)| {
                let kind =
                    find_field(shown, field.name()).map_or(field.data_type(), |at| shown[at].data_type());
                let column = prepare(&column, kind, cuts_nanoseconds)?;
                Ok((Field::new(field.name(), column.data_type().clone(), true), column))
            };
            let (fields, columns): (Vec<_>, Vec<_>) =
                fields.iter().zip(columns).map(part).collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(fields.into(), columns, values.nulls().cloned())?)
        }
        (DataType::LargeList(element), DataType::List(_)) => {
            prepare(&arrow_cast(values, &DataType::List(element.clone()))?, shown, cuts_nanoseconds)?
        }
        (DataType::List(_), DataType::List(element)) => {
            let (_, offsets, elements, nulls) = values.as_list::<i32>().clone().into_parts();
            let elements = prepare(&elements, element.data_type(), cuts_nanoseconds)?;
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
        (DataType::Timestamp(TimeUnit::Nanosecond, _) | DataType::Time64(TimeUnit::Nanosecond), _)
            if !cuts_nanoseconds =>
        {
            let ticks = arrow_cast(values, &DataType::Int64)?;
            let is_finer = |ticks: Option<i64>| ticks.is_some_and(|ticks| ticks % 1000 != 0);
            if let Some(row) = ticks.as_primitive::<Int64Type>().iter().position(is_finer) {
                let value = array_value_to_string(values, row)?;
                return Err(Error::data(format!(
                    "{value} is finer than a microsecond; cut_nanoseconds => true drops the rest"
                )));
            }
            values.clone()
        }
        (DataType::Interval(IntervalUnit::DayTime), _) => {
            return Err(Error::data("an interval would lose its months; leave the column out"));
        }
        _ => values.clone(),
    })
}
