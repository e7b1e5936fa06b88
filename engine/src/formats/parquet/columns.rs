//! The types of a Parquet file's columns, where Arrow's reader would lose something.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};
use datafusion::parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use datafusion::parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::formats::foreign::with_our_type;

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
    with_uuids.iter().map(|field| with_our_type(field)).collect()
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
