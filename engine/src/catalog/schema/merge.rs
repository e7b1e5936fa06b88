//! Merging a newer schema into an older one.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};

use crate::common::{Error, INTERVAL, MAX_PRECISION, Result, fold_case, type_name};

/// Returns a schema that holds the rows of both.
///
/// Old fields keep their places and new ones follow, at every depth of structs and lists. Fields are matched by exact
/// name, and one stays required only if both sides require it. A type widens only where no value can be lost.
///
/// # Errors
///
/// Any other difference of type is an error, which names every such path with both types.
pub fn merge(old: &Schema, new: &Schema) -> Result<Schema> {
    let fields = Merger { ignores_case: false, breaks: Vec::new() }.run(old.fields(), new.fields())?;
    Ok(Schema::new_with_metadata(fields, old.metadata().clone()))
}

pub(crate) fn merge_ignoring_case(old: &Fields, new: &Fields) -> Result<Fields> {
    Merger { ignores_case: true, breaks: Vec::new() }.run(old, new)
}

struct Merger {
    ignores_case: bool,
    breaks: Vec<String>,
}

impl Merger {
    fn run(mut self, old: &Fields, new: &Fields) -> Result<Fields> {
        let merged = self.fields("", old, new);
        if self.breaks.is_empty() {
            return Ok(merged);
        }
        Err(Error::data(format!("the schemas cannot be merged: {}", self.breaks.join("; "))))
    }

    fn fields(&mut self, parent: &str, old: &Fields, new: &Fields) -> Fields {
        let optional = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(true));
        let mut merged: Vec<_> = old.iter().map(optional).collect();
        let key =
            |field: &FieldRef| if self.ignores_case { fold_case(field.name()) } else { field.name().clone() };
        let (old_keys, new_keys): (Vec<_>, Vec<_>) =
            (old.iter().map(key).collect(), new.iter().map(key).collect());
        for (position, (field, key)) in new.iter().zip(&new_keys).enumerate() {
            let path = format!("{parent}{}", field.name());
            match old_keys.iter().position(|other| other == key) {
                _ if new_keys[..position].contains(key) => self.breaks.push(format!("{path} is there twice")),
                Some(at) => merged[at] = self.field(&path, &old[at], field),
                None => merged.push(optional(field)),
            }
        }
        merged.into()
    }

    fn field(&mut self, path: &str, old: &Field, new: &Field) -> FieldRef {
        use DataType as T;
        let merged = match (old.data_type(), new.data_type()) {
            (T::Struct(old), T::Struct(new)) => T::Struct(self.fields(&format!("{path}."), old, new)),
            (T::List(old), T::List(new) | T::FixedSizeList(new, _))
            | (T::FixedSizeList(old, _), T::List(new)) => T::List(self.field(&format!("{path}[]"), old, new)),
            (T::List(old) | T::LargeList(old), T::List(new) | T::LargeList(new)) => {
                T::LargeList(self.field(&format!("{path}[]"), old, new))
            }
            (old, new) => widen(old, new).unwrap_or_else(|| {
                self.breaks.push(format!("{path} is {} and then {}", type_name(old), type_name(new)));
                old.clone()
            }),
        };
        Arc::new(old.clone().with_data_type(merged).with_nullable(old.is_nullable() || new.is_nullable()))
    }
}

/// A type that holds every value of both.
pub(crate) fn widen(old: &DataType, new: &DataType) -> Option<DataType> {
    use DataType as T;
    match (old, new) {
        _ if old == new => Some(old.clone()),
        (T::Null, other) | (other, T::Null) => Some(other.clone()),
        (T::Dictionary(_, values), other) => widen(values, other),
        (other, T::Dictionary(_, values)) => widen(other, values),
        _ if old.is_string() && new.is_string() || old.is_binary() && new.is_binary() => {
            Some(if matches!(old, T::FixedSizeBinary(_)) { T::Binary } else { old.clone() })
        }
        (T::Interval(_) | T::Duration(_), T::Interval(_) | T::Duration(_)) => Some(INTERVAL),
        // Nanoseconds span fewer years than the coarser units.
        (T::Timestamp(a, zone), T::Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            (a == b || *a.max(b) < TimeUnit::Nanosecond).then(|| T::Timestamp(*a.max(b), zone.clone()))
        }
        (T::Date32, moment @ T::Timestamp(unit, None)) | (moment @ T::Timestamp(unit, None), T::Date32) => {
            (*unit < TimeUnit::Nanosecond).then(|| moment.clone())
        }
        _ if old.is_integer() && new.is_integer() => {
            let candidates =
                [T::Int8, T::UInt8, T::Int16, T::UInt16, T::Int32, T::UInt32, T::Int64, T::UInt64];
            let holds = |wide: &T, narrow: &T| match (wide.is_signed_integer(), narrow.is_signed_integer()) {
                (true, false) => wide.primitive_width() > narrow.primitive_width(),
                (false, true) => false,
                _ => wide.primitive_width() >= narrow.primitive_width(),
            };
            let integer = candidates.into_iter().find(|wide| holds(wide, old) && holds(wide, new));
            integer.or(Some(T::Decimal128(20, 0)))
        }
        // So few digits come back from a double as they went in.
        (T::Float64, T::Decimal128(..=15, 0..)) => Some(T::Float64),
        _ if old.is_floating() || new.is_floating() => {
            let fits_double =
                |kind: &T| kind.is_floating() || kind.is_integer() && kind.primitive_width() <= Some(4);
            (fits_double(old) && fits_double(new)).then_some(T::Float64)
        }
        _ => {
            let old = digits(old)?;
            let new = digits(new)?;
            let whole = old.0.max(new.0);
            let places = old.1.max(new.1);
            (whole + places <= MAX_PRECISION.into())
                .then_some(T::Decimal128((whole + places) as u8, places as i8))
        }
    }
}

/// Before and after the point.
fn digits(kind: &DataType) -> Option<(i16, i16)> {
    use DataType as T;
    Some(match *kind {
        T::Int8 | T::UInt8 => (3, 0),
        T::Int16 | T::UInt16 => (5, 0),
        T::Int32 | T::UInt32 => (10, 0),
        T::Int64 => (19, 0),
        T::UInt64 => (20, 0),
        T::Decimal32(all, places)
        | T::Decimal64(all, places)
        | T::Decimal128(all, places)
        | T::Decimal256(all, places) => (i16::from(all) - i16::from(places), places.max(0).into()),
        _ => return None,
    })
}
