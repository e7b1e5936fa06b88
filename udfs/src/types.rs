//! Helpers for argument types.

use datafusion::arrow::datatypes::DataType;

/// The type of the values, without any dictionary or run-end encoding.
pub(crate) fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}
