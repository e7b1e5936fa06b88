//! Collects JSON values into an array of a known type. Each stays text until it is converted as any file's values are.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ListArray, NullArray, NullBufferBuilder, StructArray};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, FieldRef, Fields as ArrowFields};
use struson::reader::{JsonReader, ValueType};

use super::syntax::{Fault, Reader, parse, spell_out_words, word};
use crate::common::{ColumnType, Result, fold_case, type_name};
use crate::formats::cells::{Fields, Texts};
use crate::formats::columns::FileColumn;
use crate::formats::records;
use crate::formats::values::notation::dates;
use crate::formats::values::{Mark, Notation, Pattern, Poll};

/// A field's metadata has this key if the file spells its name otherwise.
pub(super) const WRITTEN_NAME: &str = "written name";

pub(super) struct Builder {
    kind: DataType,
    present: NullBufferBuilder,
    content: Content,
}

enum Content {
    Nothing,
    Plain(Texts),
    List { element: FieldRef, lengths: Vec<usize>, elements: Box<Builder> },
    Object { fields: ArrowFields, positions: HashMap<String, usize>, members: Vec<Builder> },
}

/// How a column's dates are written, if not plainly.
pub(super) type Patterns<'a> = &'a dyn Fn(&FileColumn) -> Option<&'a Pattern>;

impl Builder {
    pub fn new(kind: &DataType) -> Self {
        let content = match kind.clone() {
            DataType::Null => Content::Nothing,
            DataType::List(element) => Content::List {
                elements: Box::new(Self::new(element.data_type())),
                element,
                lengths: Vec::new(),
            },
            DataType::Struct(fields) => {
                let names =
                    || fields.iter().map(|field| field.metadata().get(WRITTEN_NAME).unwrap_or(field.name()));
                let folded = names().map(|name| fold_case(name)).zip(0..);
                Content::Object {
                    positions: folded.chain(names().cloned().zip(0..)).collect(),
                    members: fields.iter().map(|field| Self::new(field.data_type())).collect(),
                    fields,
                }
            }
            _ => Content::Plain(Texts::default()),
        };
        Self { kind: kind.clone(), present: NullBufferBuilder::new(0), content }
    }

    /// A text that is at fault becomes NULL.
    pub fn add_text(&mut self, text: &[u8]) -> Result<(), String> {
        let row = self.present.len();
        parse(text, |reader| self.add(reader, row)).map_err(
            |(Fault::Record(message) | Fault::Limit(message))| {
                self.truncate(row);
                self.add_null(row);
                message
            },
        )
    }

    fn add(&mut self, reader: &mut Reader, row: usize) -> Result<(), Fault> {
        match (&mut self.content, reader.peek()?) {
            (Content::Nothing, _) | (_, ValueType::Null) => {
                self.add_null(row);
                return Ok(reader.skip_value()?);
            }
            (Content::Plain(texts), ValueType::String) => texts.push(Some(reader.next_str()?), row),
            (Content::Plain(texts), ValueType::Boolean) => {
                texts.push(Some(&reader.next_bool()?.to_string()), row)
            }
            (Content::Plain(texts), ValueType::Number) => {
                let number = reader.next_number_as_str()?;
                texts.push(Some(word(number).unwrap_or(number)), row)
            }
            (Content::List { lengths, elements, .. }, ValueType::Array) => {
                let before = elements.present.len();
                reader.begin_array()?;
                while reader.has_next()? {
                    elements.add(reader, row)?;
                }
                reader.end_array()?;
                lengths.push(elements.present.len() - before);
            }
            (Content::Object { positions, members, .. }, ValueType::Object) => {
                let before = self.present.len();
                reader.begin_object()?;
                while reader.has_next()? {
                    let name = reader.next_name()?;
                    let member = match positions.get(name).or_else(|| positions.get(&fold_case(name))) {
                        Some(&position) if members[position].present.len() == before => {
                            &mut members[position]
                        }
                        Some(_) => return Err(Fault::Record(format!("the object has field {name} twice"))),
                        None => {
                            return Err(Fault::Record(format!(
                                "{} has no field {name}",
                                type_name(&self.kind)
                            )));
                        }
                    };
                    member.add(reader, row)?;
                }
                reader.end_object()?;
                members
                    .iter_mut()
                    .filter(|member| member.present.len() == before)
                    .for_each(|member| member.add_null(row));
            }
            (Content::Object { .. }, other) => {
                return Err(Fault::Record(format!("a record must be an object, and this is a JSON {other}")));
            }
            (_, other) => {
                return Err(Fault::Record(format!("a JSON {other} is no {}", type_name(&self.kind))));
            }
        }
        self.present.append_non_null();
        Ok(())
    }

    fn add_null(&mut self, row: usize) {
        self.present.append_null();
        match &mut self.content {
            Content::Nothing => {}
            Content::Plain(texts) => texts.push(None, row),
            Content::List { lengths, .. } => lengths.push(0),
            Content::Object { members, .. } => members.iter_mut().for_each(|member| member.add_null(row)),
        }
    }

    fn truncate(&mut self, values: usize) {
        self.present.truncate(values);
        match &mut self.content {
            Content::Nothing => {}
            Content::Plain(texts) => texts.truncate(values),
            Content::List { lengths, elements, .. } => {
                lengths.truncate(values);
                elements.truncate(lengths.iter().sum());
            }
            Content::Object { members, .. } => members.iter_mut().for_each(|member| member.truncate(values)),
        }
    }

    /// Lets each value that is bound for a date or timestamp vote on the order of day and month.
    pub fn poll_dates(&self, poll: &mut Poll) {
        match &self.content {
            Content::Plain(texts) if self.kind.is_temporal() => {
                let mut scratch = String::new();
                texts.values().for_each(|text| poll.add(dates::fitting_orders(text.trim(), &mut scratch)));
            }
            Content::Nothing | Content::Plain(_) => {}
            Content::List { elements, .. } => elements.poll_dates(poll),
            Content::Object { members, .. } => members.iter().for_each(|member| member.poll_dates(poll)),
        }
    }

    /// A value that does not fit becomes NULL, and is reported under `path`.
    pub fn finish(
        mut self,
        path: &str,
        notation: &dyn Notation,
        patterns: Patterns,
        faults: &mut Vec<records::Fault>,
    ) -> Result<ArrayRef> {
        let rows = self.present.len();
        let nulls = self.present.finish();
        Ok(match self.content {
            Content::Nothing => Arc::new(NullArray::new(rows)),
            Content::Plain(texts) => {
                let column = FileColumn::new(path, &ColumnType::from_arrow(&self.kind)?);
                texts.convert(&column, notation, patterns(&column), faults)
            }
            Content::List { element, lengths, elements } => {
                let elements = elements.finish(&format!("{path}[]"), notation, patterns, faults)?;
                Arc::new(ListArray::try_new(element, OffsetBuffer::from_lengths(lengths), elements, nulls)?)
            }
            Content::Object { fields, members, .. } => {
                let gap = if path.is_empty() { "" } else { "." };
                let finish = |(member, field): (Self, &FieldRef)| {
                    member.finish(&format!("{path}{gap}{}", field.name()), notation, patterns, faults)
                };
                let columns = members.into_iter().zip(&fields).map(finish).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new(fields, columns, nulls)?)
            }
        })
    }
}

/// A column of lists or structs in a file of another format, where each is written as JSON.
pub(crate) fn read_cells(
    column: &FileColumn,
    fields: &Fields,
    field: usize,
    faults: &mut Vec<records::Fault>,
) -> Result<ArrayRef> {
    let mut builder = Builder::new(&column.arrow_type());
    let known = faults.len();
    for (row, span) in fields.records.column(field).enumerate() {
        let text = span.text(fields.text, fields.quoting);
        let added = match text.trim() {
            "" | "null" => {
                builder.add_null(row);
                if column.nullable {
                    Ok(())
                } else {
                    Err("the value is empty, and the column is NOT NULL".into())
                }
            }
            text => builder.add_text(&spell_out_words(text.as_bytes())),
        };
        faults.extend(added.err().map(|message| records::Fault {
            row,
            line: 0,
            field: Some(column.name.clone()),
            message,
        }));
    }
    let values = builder.finish(&column.name, &Mark::Point, &|_| None, faults)?;
    faults[known..].iter_mut().for_each(|fault| fault.line = fields.records.lines[fault.row]);
    Ok(values)
}
