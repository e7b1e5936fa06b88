//! Finds the fields that any record has, in the order in which they first occur, and a type for each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use datafusion::arrow::datatypes::{DataType, Field, Fields};
use struson::reader::{JsonReader, ValueType};

use super::builder::WRITTEN_NAME;
use super::syntax::{Fault, Reader, word};
use crate::common::{ColumnType, Error, Result, fold_case, type_name};
use crate::formats::columns::{MAX_COLUMNS, distinct_names};
use crate::formats::findings::Findings;
use crate::formats::targets::{Target, Targets};
use crate::formats::values::notation::numbers;
use crate::formats::values::{Mark, Seen};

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

/// What is at hand while fields get their types.
struct Typing<'a> {
    findings: &'a Findings,
    clashes: Vec<String>,
    /// Which of `id` and `ID` gets a number must not depend on their order, or a history would swap them.
    orders_names: bool,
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
        let heeds_case = self.heeds_case;
        let needs_case = &mut self.needs_case;
        self.root.add(reader, &mut Visit { file, line, heeds_case, needs_case, scratch: String::new() })
    }

    /// How many records have been added.
    pub fn records(&self) -> u64 {
        self.root.objects
    }

    /// The fields of the records after so many.
    pub fn names_since(&self, records: u64) -> Vec<String> {
        self.root.list.iter().filter(|it| it.last_in.0 > records).map(|it| it.name.clone()).collect()
    }

    pub fn finish(self, targets: &Targets, findings: &Findings) -> Result<Fields> {
        let mut typing = Typing { findings, clashes: Vec::new(), orders_names: targets.have_keys() };
        let mut targets = targets.clone();
        targets.lay_out(self.root.list.iter().map(|member| member.name.as_str()));
        let fields = self.root.fields("", &|position, name| targets.find(position, name), &mut typing)?;
        let clashes = typing.clashes;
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
                    *seen = seen.with(&visit.scratch).rewritten(true)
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
                let mut typing =
                    Typing { findings: &Findings::default(), clashes: Vec::new(), orders_names: false };
                let kind =
                    other.data_type("", None, &mut typing).map(|kind| type_name(&kind)).unwrap_or_default();
                self.clash.get_or_insert_with(|| (format!("{}, line {}", visit.file, visit.line), kind));
            }
        }
        Ok(())
    }

    fn data_type(&self, path: &str, target: Option<Target>, typing: &mut Typing) -> Result<DataType> {
        let part = |field: Option<&str>| target.as_ref()?.part(field);
        let own = match &self.content {
            Content::Unknown => DataType::Null,
            Content::Boolean => DataType::Boolean,
            Content::Number { has_words: true, seen } => seen.type_beside_words().to_arrow(),
            Content::Number { seen, .. } => seen.type_of_floats().to_arrow(),
            Content::Text(seen) => Some(seen.column_type().to_arrow())
                .filter(DataType::is_temporal)
                .unwrap_or(ColumnType::Text.to_arrow()),
            Content::List(element) => {
                DataType::new_list(element.data_type(&format!("{path}[]"), part(None), typing)?, true)
            }
            Content::Object(members) if members.list.is_empty() => DataType::Null,
            Content::Object(members) => {
                DataType::Struct(members.fields(&format!("{path}."), &|_, name| part(Some(name)), typing)?)
            }
        };
        let is_plain = |kind: &DataType| !kind.is_nested() && !kind.is_null();
        let target = target.filter(|target| is_plain(&own) && is_plain(&target.data_type.to_open_arrow()));
        let is_respelt = own == DataType::Float64
            || matches!(&self.content, Content::Number { seen, .. } | Content::Text(seen) if !own.is_string() && seen.is_respelt());
        let is_typed_text = matches!(&self.content, Content::Text(seen) if seen.has_type());
        let kind = match (&self.clash, target) {
            (_, Some(target)) if target.refuses_codes && own.is_string() => {
                return Err(target.wrong_guess(&own));
            }
            (None, Some(target)) if target.is_behind_filter() && is_typed_text => target.data_type.to_arrow(),
            (None, Some(target)) => target.settle(&own, is_respelt)?,
            (Some(_), Some(target)) if !self.is_hopeless => {
                target.settle(&ColumnType::Text.to_arrow(), false)?
            }
            (Some((place, other)), _) => {
                let clash = format!("{path} is {} and then {other}, in {place}", type_name(&own));
                if self.is_hopeless {
                    typing.clashes.push(clash);
                } else {
                    typing.findings.notice(format!("{clash}, so it is read as text"));
                }
                ColumnType::Text.to_arrow()
            }
            (None, None) => own.clone(),
        };
        typing.findings.note_guess(path, !kind.is_string() && (is_respelt || kind != own));
        Ok(kind)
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
        typing: &mut Typing,
    ) -> Result<Fields> {
        let mut order: Vec<_> = (0..self.list.len()).collect();
        if typing.orders_names {
            order.sort_by_key(|&at| Reverse(&self.list[at].name));
        }
        let distinct =
            distinct_names(&order.iter().map(|&at| self.list[at].name.clone()).collect::<Vec<_>>());
        let names = order.into_iter().zip(distinct).collect::<BTreeMap<_, _>>().into_values();
        let field = |(position, (member, name)): (usize, (&Member, String))| {
            let kind = member.shape.data_type(&format!("{parent}{name}"), target(position, &name), typing)?;
            let written = (member.name != name).then(|| (WRITTEN_NAME.to_owned(), member.name.clone()));
            Ok(Field::new(name, kind, true).with_metadata(written.into_iter().collect()))
        };
        self.list.iter().zip(names).enumerate().map(field).collect()
    }
}
