//! Collects JSON values into an array of a known type. Numbers stay text until the end, so that no digit is lost.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, ListArray, NullArray, NullBufferBuilder, StringViewBuilder, StructArray,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::{DataType, FieldRef, Fields};
use struson::reader::{JsonReader, ValueType};

use super::records::{Fault, Reader};
use crate::cast::{OnFailure, cast};
use crate::error::Result;
use crate::types::fold_case;

pub(super) struct Builder {
    present: NullBufferBuilder,
    content: Content,
}

enum Content {
    Nothing,
    Plain(DataType, StringViewBuilder),
    List { element: FieldRef, lengths: Vec<usize>, elements: Box<Builder> },
    Object { fields: Fields, positions: HashMap<String, usize>, members: Vec<Builder> },
}

impl Builder {
    pub fn new(kind: &DataType) -> Self {
        let content = match kind.clone() {
            DataType::Null => Content::Nothing,
            DataType::List(element) => Content::List {
                elements: Box::new(Self::new(element.data_type())),
                element,
                lengths: Vec::new(),
            },
            DataType::Struct(fields) => Content::Object {
                positions: fields.iter().map(|field| fold_case(field.name())).zip(0..).collect(),
                members: fields.iter().map(|field| Self::new(field.data_type())).collect(),
                fields,
            },
            plain => Content::Plain(plain, StringViewBuilder::new()),
        };
        Self { present: NullBufferBuilder::new(0), content }
    }

    pub fn add(&mut self, reader: &mut Reader) -> Result<(), Fault> {
        let changed = || Fault::Content("the file has changed while it was being read".into());
        match (&mut self.content, reader.peek()?) {
            (Content::Nothing, _) | (_, ValueType::Null) => {
                self.add_null();
                return Ok(reader.skip_value()?);
            }
            (Content::Plain(_, texts), ValueType::String) => texts.append_value(reader.next_str()?),
            (Content::Plain(_, texts), ValueType::Number) => texts.append_value(reader.next_number_as_str()?),
            (Content::Plain(_, texts), ValueType::Boolean) => {
                texts.append_value(reader.next_bool()?.to_string())
            }
            (Content::List { lengths, elements, .. }, ValueType::Array) => {
                let before = elements.present.len();
                reader.begin_array()?;
                while reader.has_next()? {
                    elements.add(reader)?;
                }
                reader.end_array()?;
                lengths.push(elements.present.len() - before);
            }
            (Content::Object { positions, members, .. }, ValueType::Object) => {
                let before = self.present.len();
                reader.begin_object()?;
                while reader.has_next()? {
                    let position = positions.get(&fold_case(reader.next_name()?)).ok_or_else(changed)?;
                    members[*position].add(reader)?;
                }
                reader.end_object()?;
                members.iter_mut().filter(|member| member.present.len() == before).for_each(Self::add_null);
            }
            _ => return Err(changed()),
        }
        self.present.append_non_null();
        Ok(())
    }

    fn add_null(&mut self) {
        self.present.append_null();
        match &mut self.content {
            Content::Nothing => {}
            Content::Plain(_, texts) => texts.append_null(),
            Content::List { lengths, .. } => lengths.push(0),
            Content::Object { members, .. } => members.iter_mut().for_each(Self::add_null),
        }
    }

    pub fn finish(mut self) -> Result<ArrayRef> {
        let (rows, nulls) = (self.present.len(), self.present.finish());
        Ok(match self.content {
            Content::Nothing => Arc::new(NullArray::new(rows)),
            Content::Plain(kind, mut texts) => cast(&texts.finish(), &kind, OnFailure::Error)?,
            Content::List { element, lengths, elements } => Arc::new(ListArray::try_new(
                element,
                OffsetBuffer::from_lengths(lengths),
                elements.finish()?,
                nulls,
            )?),
            Content::Object { fields, members, .. } => {
                let columns = members.into_iter().map(Self::finish).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new(fields, columns, nulls)?)
            }
        })
    }
}
