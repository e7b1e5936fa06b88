//! The types that a column can have, and how they map to SQL and to Arrow.
//!
//! Manifests store these and not Arrow's types, whose spelling may change from one Arrow release to the next.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use datafusion::sql::sqlparser::ast as sql;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

const UTC: &str = "+00:00";
pub(super) const INTERVAL_PARTS: [&str; 3] = ["months", "days", "nanoseconds"];
pub(crate) const MAX_PRECISION: u8 = 38;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ColumnType {
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Text,
    /// Text of at most so many characters.
    BoundedText(u64),
    /// In a history, what no load has had a value for. It is text until one has.
    Open,
    Binary,
    Date,
    Time,
    Timestamp,
    TimestampUtc,
    Interval,
    List(Box<ColumnType>),
    Struct(Vec<(String, ColumnType)>),
}

impl ColumnType {
    pub fn from_sql(declared: &sql::DataType) -> Result<Self> {
        use sql::{ArrayElemTypeDef as Element, CharacterLength, DataType as T, TimezoneInfo as Zone};
        Ok(match declared {
            T::Boolean | T::Bool => Self::Boolean,
            T::TinyInt(_) => Self::Int8,
            T::SmallInt(_) | T::Int2(_) => Self::Int16,
            T::Int(_) | T::Integer(_) | T::Int4(_) => Self::Int32,
            T::BigInt(_) | T::Int8(_) => Self::Int64,
            T::UTinyInt | T::TinyIntUnsigned(_) => Self::Uint8,
            T::USmallInt | T::SmallIntUnsigned(_) => Self::Uint16,
            T::IntUnsigned(_) | T::IntegerUnsigned(_) => Self::Uint32,
            T::UBigInt | T::BigIntUnsigned(_) => Self::Uint64,
            T::Real | T::Float4 | T::Float(sql::ExactNumberInfo::None) => Self::Float32,
            T::Double(_) | T::DoublePrecision | T::Float8 | T::Float(_) => Self::Float64,
            T::Decimal(digits) | T::Numeric(digits) | T::Dec(digits) => Self::decimal(digits)?,
            T::Text | T::String(None) => Self::Text,
            T::Varchar(length)
            | T::Nvarchar(length)
            | T::Char(length)
            | T::Character(length)
            | T::CharVarying(length)
            | T::CharacterVarying(length) => match length {
                Some(CharacterLength::IntegerLength { length, .. }) => Self::BoundedText(*length),
                _ => Self::Text,
            },
            T::Bytea | T::Blob(None) | T::Binary(None) | T::Varbinary(None) => Self::Binary,
            T::Date => Self::Date,
            T::Time(None | Some(0..=6), Zone::None | Zone::WithoutTimeZone) => Self::Time,
            T::Timestamp(None | Some(0..=6), Zone::None | Zone::WithoutTimeZone)
            | T::Datetime(None | Some(0..=6)) => Self::Timestamp,
            T::Timestamp(None | Some(0..=6), _) => Self::TimestampUtc,
            T::Interval { fields: None, precision: None } => Self::Interval,
            T::Array(Element::SquareBracket(element, None) | Element::AngleBracket(element)) => {
                Self::List(Box::new(Self::part_from_sql(element)?))
            }
            T::Struct(fields, _) if !fields.is_empty() => {
                let field = |field: &sql::StructField| match &field.field_name {
                    Some(name) => Ok((name.value.clone(), Self::part_from_sql(&field.field_type)?)),
                    None => Err(Error::sql(format!("every field of {declared} needs a name"))),
                };
                Self::Struct(fields.iter().map(field).collect::<Result<_>>()?)
            }
            other => return Err(Error::unsupported(format!("the type {other}"))),
        })
    }

    fn part_from_sql(declared: &sql::DataType) -> Result<Self> {
        match Self::from_sql(declared)? {
            Self::BoundedText(_) => Err(Error::unsupported(format!("{declared} within a list or struct"))),
            other => Ok(other),
        }
    }

    fn decimal(digits: &sql::ExactNumberInfo) -> Result<Self> {
        let (precision, scale) = match *digits {
            sql::ExactNumberInfo::None => (38, 10),
            sql::ExactNumberInfo::Precision(precision) => (precision, 0),
            sql::ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision, scale),
        };
        match (u8::try_from(precision), u8::try_from(scale)) {
            (Ok(precision @ 1..=MAX_PRECISION), Ok(scale)) if scale <= precision => {
                Ok(Self::Decimal { precision, scale })
            }
            _ => Err(Error::sql(format!(
                "DECIMAL{digits} needs a precision from 1 to {MAX_PRECISION}, and a scale from 0 to the precision"
            ))),
        }
    }

    /// Whether SQL could have declared it.
    pub fn is_valid(&self) -> bool {
        match self {
            Self::Decimal { precision, scale } => {
                (1..=MAX_PRECISION).contains(precision) && scale <= precision
            }
            Self::List(element) => element.is_valid(),
            Self::Struct(fields) => !fields.is_empty() && fields.iter().all(|(_, kind)| kind.is_valid()),
            _ => true,
        }
    }

    /// The type that stores a query's column.
    pub fn from_arrow(computed: &DataType) -> Result<Self> {
        use DataType as T;
        Ok(match computed {
            T::Boolean => Self::Boolean,
            T::Int8 => Self::Int8,
            T::Int16 => Self::Int16,
            T::Int32 => Self::Int32,
            T::Int64 => Self::Int64,
            T::UInt8 => Self::Uint8,
            T::UInt16 => Self::Uint16,
            T::UInt32 => Self::Uint32,
            T::UInt64 => Self::Uint64,
            T::Float16 | T::Float32 => Self::Float32,
            T::Float64 => Self::Float64,
            T::Decimal32(precision, scale)
            | T::Decimal64(precision, scale)
            | T::Decimal128(precision, scale)
            | T::Decimal256(precision, scale) => {
                // A negative scale, as in 1e3, stands for digits before the point.
                let precision = precision.saturating_add(scale.min(&0).unsigned_abs()).min(MAX_PRECISION);
                Self::Decimal { precision, scale: scale.max(&0).unsigned_abs().min(precision) }
            }
            T::Null | T::Utf8 | T::LargeUtf8 | T::Utf8View => Self::Text,
            T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => Self::Binary,
            T::Date32 | T::Date64 => Self::Date,
            T::Time32(_) | T::Time64(_) => Self::Time,
            T::Timestamp(_, None) => Self::Timestamp,
            T::Timestamp(_, Some(_)) => Self::TimestampUtc,
            T::Interval(_) | T::Duration(_) => Self::Interval,
            T::Dictionary(_, values) => Self::from_arrow(values)?,
            T::List(element) | T::LargeList(element) | T::FixedSizeList(element, _) => {
                Self::List(Box::new(Self::from_arrow(element.data_type())?))
            }
            T::Struct(fields) if !fields.is_empty() => Self::Struct(
                fields
                    .iter()
                    .map(|field| Ok((field.name().clone(), Self::from_arrow(field.data_type())?)))
                    .collect::<Result<_>>()?,
            ),
            T::Map(..) => return Err(Error::unsupported("storing a value of type MAP")),
            other => return Err(Error::unsupported(format!("storing a value of type {other}"))),
        })
    }

    /// Like [`Self::from_arrow`], but what has no type stays [`Self::Open`].
    pub fn from_open_arrow(computed: &DataType) -> Result<Self> {
        Ok(match computed {
            DataType::Null => Self::Open,
            DataType::List(element) => Self::List(Box::new(Self::from_open_arrow(element.data_type())?)),
            DataType::Struct(fields) if !fields.is_empty() => {
                let field = |field: &Arc<Field>| {
                    Ok((field.name().clone(), Self::from_open_arrow(field.data_type())?))
                };
                Self::Struct(fields.iter().map(field).collect::<Result<_>>()?)
            }
            other => Self::from_arrow(other)?,
        })
    }

    /// The type as far as it is known, for merging.
    pub fn to_open_arrow(&self) -> DataType {
        match self {
            Self::Open => DataType::Null,
            Self::List(element) => DataType::new_list(element.to_open_arrow(), true),
            Self::Struct(fields) => DataType::Struct(
                fields.iter().map(|(name, kind)| Field::new(name, kind.to_open_arrow(), true)).collect(),
            ),
            other => other.to_arrow(),
        }
    }

    /// Parquet's own interval has no sign and only milliseconds, so ours is written as a struct of its parts.
    pub fn in_parquet(&self) -> Self {
        match self {
            Self::Interval => {
                let names = INTERVAL_PARTS.into_iter().map(String::from);
                Self::Struct(names.zip([Self::Int32, Self::Int32, Self::Int64]).collect())
            }
            Self::List(element) => Self::List(Box::new(element.in_parquet())),
            Self::Struct(fields) => {
                Self::Struct(fields.iter().map(|(name, kind)| (name.clone(), kind.in_parquet())).collect())
            }
            other => other.clone(),
        }
    }

    /// Whether equal values are always stored alike, as those of a key must be. A month equals 30 days.
    pub fn has_one_form(&self) -> bool {
        self.in_parquet() == *self
    }

    pub fn to_arrow(&self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Int8 => DataType::Int8,
            Self::Int16 => DataType::Int16,
            Self::Int32 => DataType::Int32,
            Self::Int64 => DataType::Int64,
            Self::Uint8 => DataType::UInt8,
            Self::Uint16 => DataType::UInt16,
            Self::Uint32 => DataType::UInt32,
            Self::Uint64 => DataType::UInt64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::Text | Self::BoundedText(_) | Self::Open => DataType::Utf8View,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::TimestampUtc => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
            Self::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Self::List(element) => DataType::List(Arc::new(Field::new_list_field(element.to_arrow(), true))),
            Self::Struct(fields) => DataType::Struct(
                fields.iter().map(|(name, kind)| Field::new(name, kind.to_arrow(), true)).collect(),
            ),
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "BOOLEAN",
            Self::Int8 => "TINYINT",
            Self::Int16 => "SMALLINT",
            Self::Int32 => "INTEGER",
            Self::Int64 => "BIGINT",
            Self::Uint8 => "UTINYINT",
            Self::Uint16 => "USMALLINT",
            Self::Uint32 => "INTEGER UNSIGNED",
            Self::Uint64 => "UBIGINT",
            Self::Float32 => "REAL",
            Self::Float64 => "DOUBLE",
            Self::Text | Self::Open => "VARCHAR",
            Self::Binary => "BLOB",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::Timestamp => "TIMESTAMP",
            Self::TimestampUtc => "TIMESTAMPTZ",
            Self::Interval => "INTERVAL",
            Self::Decimal { precision, scale } => return write!(f, "DECIMAL({precision},{scale})"),
            Self::BoundedText(length) => return write!(f, "VARCHAR({length})"),
            Self::List(element) => return write!(f, "{element}[]"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, kind)| format!("{name} {kind}")).collect();
                return write!(f, "STRUCT<{}>", fields.join(", "));
            }
        })
    }
}

/// Whether a type's values are integers that fit 64 signed bits, and sort as such.
pub(crate) fn is_integral(data_type: &DataType) -> bool {
    use DataType as T;
    data_type.is_signed_integer()
        || matches!(data_type, T::UInt32 | T::Date32 | T::Time64(_) | T::Timestamp(..))
}
