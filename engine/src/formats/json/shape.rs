//! Finds the fields that any record has, in the order in which they first occur, and a type for each.

use std::collections::{BTreeMap, HashMap};

use datafusion::arrow::datatypes::{DataType, Field};
use struson::reader::{JsonReader, ValueType};

use super::records::{Fault, Reader, line_of};
use crate::cast::type_name;
use crate::error::{Error, Result};
use crate::formats::columns::MAX_COLUMNS;
use crate::formats::seen::Seen;
use crate::types::{ColumnType, fold_case};

#[derive(Default)]
pub(super) struct Survey {
    root: Shape,
    /// For each path that has values of two kinds, the first place.
    clashes: BTreeMap<String, String>,
}

#[derive(Default)]
enum Shape {
    #[default]
    Unknown,
    Boolean,
    Number(Seen),
    Text(Seen),
    List(Box<Shape>),
    Object(Members),
}

#[derive(Default)]
struct Members {
    list: Vec<Member>,
    /// By case-folded name.
    positions: HashMap<String, usize>,
    objects: u64,
}

struct Member {
    name: String,
    shape: Shape,
    /// The number of the last object that had it.
    last_in: u64,
}

/// Where a value stands.
struct Place<'a> {
    file: &'a str,
    path: String,
    clashes: &'a mut BTreeMap<String, String>,
}

impl Survey {
    pub fn add(&mut self, file: &str, reader: &mut Reader) -> Result<(), Fault> {
        self.root.add(reader, &mut Place { file, path: String::new(), clashes: &mut self.clashes })
    }

    pub fn finish(self) -> Result<DataType> {
        if self.clashes.is_empty() {
            return Ok(self.root.data_type());
        }
        let clashes: Vec<_> = self.clashes.into_values().collect();
        Err(Error::data(format!("the schemas cannot be merged: {}", clashes.join("; "))))
    }
}

impl Shape {
    fn add(&mut self, reader: &mut Reader, place: &mut Place) -> Result<(), Fault> {
        let kind = reader.peek()?;
        if let Self::Unknown = self {
            *self = match kind {
                ValueType::Null => Self::Unknown,
                ValueType::Boolean => Self::Boolean,
                ValueType::Number => Self::Number(Seen::default()),
                ValueType::String => Self::Text(Seen::default()),
                ValueType::Array => Self::List(Box::default()),
                ValueType::Object => Self::Object(Members::default()),
            };
        }
        match (self, kind) {
            (_, ValueType::Null) | (Self::Boolean, ValueType::Boolean) => reader.skip_value()?,
            (Self::Number(seen), ValueType::Number) => *seen = seen.with(reader.next_number_as_str()?),
            (Self::Text(seen), ValueType::String) => {
                let text = reader.next_str()?;
                // Unlike in CSV, blanks are part of the value, and so make it plain text.
                *seen = seen.with(if text.is_empty() || text.trim() != text { "text" } else { text });
            }
            (Self::List(element), ValueType::Array) => {
                reader.begin_array()?;
                while reader.has_next()? {
                    place.within("[]", |place| element.add(reader, place))?;
                }
                reader.end_array()?;
            }
            (Self::Object(members), ValueType::Object) => members.add(reader, place)?,
            (known, _) => {
                let (line, mut other) = (line_of(reader), Self::Unknown);
                other.add(reader, place)?;
                let [old, new] = [&*known, &other].map(|shape| type_name(&shape.data_type()));
                let clash =
                    format!("{} is {old} and then {new}, in {}, line {line}", &place.path[1..], place.file);
                place.clashes.entry(place.path.clone()).or_insert(clash);
            }
        }
        Ok(())
    }

    fn data_type(&self) -> DataType {
        match self {
            Self::Unknown => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Number(seen) => {
                Some(seen.column_type().to_arrow()).filter(DataType::is_numeric).unwrap_or(DataType::Float64)
            }
            Self::Text(seen) => Some(seen.column_type().to_arrow())
                .filter(DataType::is_temporal)
                .unwrap_or(ColumnType::Text.to_arrow()),
            Self::List(element) => DataType::new_list(element.data_type(), true),
            Self::Object(members) if members.list.is_empty() => DataType::Null,
            Self::Object(members) => DataType::Struct(
                members.list.iter().map(|it| Field::new(&it.name, it.shape.data_type(), true)).collect(),
            ),
        }
    }
}

impl Members {
    fn add(&mut self, reader: &mut Reader, place: &mut Place) -> Result<(), Fault> {
        self.objects += 1;
        reader.begin_object()?;
        while reader.has_next()? {
            let name = reader.next_name()?;
            let position = *self.positions.entry(fold_case(name)).or_insert(self.list.len());
            // Such an object is a map from data to data, which would give every row a column for each key of any.
            if position == MAX_COLUMNS {
                return Err(Fault::Content(format!(
                    "the objects have more than {MAX_COLUMNS} different fields"
                )));
            } else if position == self.list.len() {
                self.list.push(Member { name: name.into(), shape: Shape::Unknown, last_in: 0 });
            }
            let Member { name, shape, last_in } = &mut self.list[position];
            if std::mem::replace(last_in, self.objects) == self.objects {
                return Err(Fault::Content(format!("the object has field {name} twice; names ignore case")));
            }
            place.within(".", |place| place.within(name, |place| shape.add(reader, place)))?;
        }
        Ok(reader.end_object()?)
    }
}

impl Place<'_> {
    fn within<T>(&mut self, step: &str, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push_str(step);
        let result = visit(self);
        self.path.truncate(self.path.len() - step.len());
        result
    }
}
