//! The SQL names of Arrow's types.

use tpcdi_engine::arrow::datatypes::DataType;

pub fn sql_name(data_type: &DataType) -> String {
    use DataType as T;
    let name = match data_type {
        T::Int8 => "tinyint",
        T::Int16 => "smallint",
        T::Int32 => "integer",
        T::Int64 => "bigint",
        T::UInt8 => "utinyint",
        T::UInt16 => "usmallint",
        T::UInt32 => "uinteger",
        T::UInt64 => "ubigint",
        T::Float16 | T::Float32 => "real",
        T::Float64 => "double",
        T::Utf8 | T::LargeUtf8 | T::Utf8View => "varchar",
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => "blob",
        T::Date32 | T::Date64 => "date",
        T::Time32(_) | T::Time64(_) => "time",
        T::Timestamp(_, None) => "timestamp",
        T::Timestamp(_, Some(_)) => "timestamptz",
        T::Duration(_) | T::Interval(_) => "interval",
        T::Struct(_) => "struct",
        T::Map(..) => "map",
        T::Decimal32(precision, scale)
        | T::Decimal64(precision, scale)
        | T::Decimal128(precision, scale)
        | T::Decimal256(precision, scale) => return format!("decimal({precision},{scale})"),
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => {
            return sql_name(item.data_type()) + "[]";
        }
        T::Dictionary(_, values) => return sql_name(values),
        other => return other.to_string().to_lowercase(),
    };
    name.into()
}
