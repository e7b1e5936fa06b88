//! Finds the fields that any record has, in the order in which they first occur, and a type for each.

use std::collections::HashMap;

use datafusion::arrow::datatypes::{DataType, Field, Fields};
use struson::reader::{JsonReader, ValueType};

use super::builder::WRITTEN_NAME;
use super::syntax::{Fault, Reader, word};
use crate::cast::type_name;
use crate::error::{Error, Result};
use crate::formats::columns::{MAX_COLUMNS, distinct_names};
use crate::formats::notation::{Mark, numbers};
use crate::formats::seen::Seen;
use crate::formats::targets::{Target, Targets};
use crate::types::{ColumnType, fold_case};

#[derive(Default)]
pub(super) struct Survey {
    root: Members,
    /// Names that differ only in case are different fields.
    pub heeds_case: bool,
    /// An object has two such names.
    pub needs_case: bool,
}

#[derive(Default)]
struct Shape {
    content: Content,
    /// Where it first had a value of another kind, and what that was.
    clash: Option<(String, String)>,
    /// Some of those kinds are lists or objects, so that not even text holds them all.
    is_hopeless: bool,
}

#[derive(Default)]
enum Content {
    #[default]
    Unknown,
    Boolean,
    Number {
        seen: Seen,
        has_words: bool,
    },
    Text(Seen),
    List(Box<Shape>),
    Object(Members),
}

#[derive(Default)]
struct Members {
    list: Vec<Member>,
    positions: HashMap<String, usize>,
    objects: u64,
}

struct Member {
    name: String,
    shape: Shape,
    /// The number of the last object that had it, and whether that spelt it as the first did.
    last_in: (u64, bool),
}

/// The record in hand.
struct Visit<'a> {
    file: &'a str,
    line: u64,
    heeds_case: bool,
    needs_case: &'a mut bool,
    scratch: String,
}

impl Survey {
    pub fn heeding_case() -> Self {
        Self { heeds_case: true, ..Self::default() }
    }

    pub fn add(&mut self, file: &str, line: u64, reader: &mut Reader) -> Result<(), Fault> {
        if let other @ (ValueType::Array | ValueType::Boolean | ValueType::Number | ValueType::String) =
            reader.peek()?
        {
            return Err(Fault::Record(format!("a record must be an object, and this is a JSON {other}")));
        }
        let (heeds_case, needs_case) = (self.heeds_case, &mut self.needs_case);
        self.root.add(reader, &mut Visit { file, line, heeds_case, needs_case, scratch: String::new() })
    }

    pub fn finish(self, targets: &Targets) -> Result<Fields> {
        let mut clashes = Vec::new();
        let fields =
            self.root.fields("", &|position, name| targets.find(position, name).cloned(), &mut clashes)?;
        if clashes.is_empty() {
            return Ok(fields);
        }
        Err(Error::data(format!("the schemas cannot be merged: {}", clashes.join("; "))))
    }
}

impl Shape {
    fn add(&mut self, reader: &mut Reader, visit: &mut Visit) -> Result<(), Fault> {
        let kind = reader.peek()?;
        if let Content::Unknown = self.content {
            self.content = match kind {
                ValueType::Null => Content::Unknown,
                ValueType::Boolean => Content::Boolean,
                ValueType::Number => Content::Number { seen: Seen::default(), has_words: false },
                ValueType::String => Content::Text(Seen::default()),
                ValueType::Array => Content::List(Box::default()),
                ValueType::Object => Content::Object(Members::default()),
            };
        }
        match (&mut self.content, kind) {
            (_, ValueType::Null) | (Content::Boolean, ValueType::Boolean) => reader.skip_value()?,
            (Content::Number { seen, has_words }, ValueType::Number) => match reader.next_number_as_str()? {
                number if word(number).is_some() => *has_words = true,
                number
                    if number.contains(['e', 'E'])
                        && numbers::respell(number, Mark::Point, &mut visit.scratch).is_some() =>
                {
                    *seen = seen.with(&visit.scratch)
                }
                number => *seen = seen.with(number),
            },
            (Content::Text(seen), ValueType::String) => {
                let text = reader.next_str()?;
                // Unlike in CSV, blanks are part of the value, and so make it plain text.
                *seen = seen.with(if text.is_empty() || text.trim() != text { "text" } else { text });
            }
            (Content::List(element), ValueType::Array) => {
                reader.begin_array()?;
                while reader.has_next()? {
                    element.add(reader, visit)?;
                }
                reader.end_array()?;
            }
            (Content::Object(members), ValueType::Object) => members.add(reader, visit)?,
            _ => {
                let mut other = Self::default();
                other.add(reader, visit)?;
                let is_nested = |shape: &Self| matches!(shape.content, Content::List(_) | Content::Object(_));
                self.is_hopeless |= is_nested(self) || is_nested(&other);
                let kind = other
                    .data_type("", None, &mut Vec::new())
                    .map(|kind| type_name(&kind))
                    .unwrap_or_default();
                self.clash.get_or_insert_with(|| (format!("{}, line {}", visit.file, visit.line), kind));
            }
        }
        Ok(())
    }

    fn data_type(&self, path: &str, target: Option<Target>, clashes: &mut Vec<String>) -> Result<DataType> {
        let part = |field: Option<&str>| target.as_ref()?.part(field);
        let own = match &self.content {
            Content::Unknown => DataType::Null,
            Content::Boolean => DataType::Boolean,
            Content::Number { has_words: true, .. } => DataType::Float64,
            Content::Number { seen, .. } => seen.type_of_floats().to_arrow(),
            Content::Text(seen) => Some(seen.column_type().to_arrow())
                .filter(DataType::is_temporal)
                .unwrap_or(ColumnType::Text.to_arrow()),
            Content::List(element) => {
                DataType::new_list(element.data_type(&format!("{path}[]"), part(None), clashes)?, true)
            }
            Content::Object(members) if members.list.is_empty() => DataType::Null,
            Content::Object(members) => {
                DataType::Struct(members.fields(&format!("{path}."), &|_, name| part(Some(name)), clashes)?)
            }
        };
        let is_plain = |kind: &DataType| !kind.is_nested() && !kind.is_null();
        let target = target.filter(|target| is_plain(&own) && is_plain(&target.data_type.to_open_arrow()));
        match (&self.clash, target) {
            (None, Some(target)) => target.settle(&own),
            (Some(_), Some(target)) if !self.is_hopeless => target.settle(&ColumnType::Text.to_arrow()),
            (Some((place, other)), _) => {
                clashes.push(format!("{path} is {} and then {other}, in {place}", type_name(&own)));
                Ok(own)
            }
            (None, None) => Ok(own),
        }
    }
}

impl Members {
    fn add(&mut self, reader: &mut Reader, visit: &mut Visit) -> Result<(), Fault> {
        self.objects += 1;
        reader.begin_object()?;
        while reader.has_next()? {
            let name = reader.next_name()?;
            let key = if visit.heeds_case { name.into() } else { fold_case(name) };
            let position = *self.positions.entry(key).or_insert(self.list.len());
            // Such an object is a map from data to data, which would give every row a column for each key of any.
            if position == MAX_COLUMNS {
                return Err(Fault::Limit(format!(
                    "the objects have more than {MAX_COLUMNS} different fields"
                )));
            } else if position == self.list.len() {
                self.list.push(Member { name: name.into(), shape: Shape::default(), last_in: (0, true) });
            }
            let member = &mut self.list[position];
            let now = (self.objects, member.name == name);
            match std::mem::replace(&mut member.last_in, now) {
                before if before == (self.objects, true) && now.1 => {
                    return Err(Fault::Record(format!("the object has field {name} twice")));
                }
                (object, _) => *visit.needs_case |= object == self.objects,
            }
            member.shape.add(reader, visit)?;
        }
        Ok(reader.end_object()?)
    }

    fn fields(
        &self,
        parent: &str,
        target: &dyn Fn(usize, &str) -> Option<Target>,
        clashes: &mut Vec<String>,
    ) -> Result<Fields> {
        let names = distinct_names(&self.list.iter().map(|member| member.name.clone()).collect::<Vec<_>>());
        let field = |(position, (member, name)): (usize, (&Member, String))| {
            let kind =
                member.shape.data_type(&format!("{parent}{name}"), target(position, &name), clashes)?;
            let written = (member.name != name).then(|| (WRITTEN_NAME.to_owned(), member.name.clone()));
            Ok(Field::new(name, kind, true).with_metadata(written.into_iter().collect()))
        };
        self.list.iter().zip(names).enumerate().map(field).collect()
    }
}
