//! The columns that a file's values are bound for. A value goes from its text to its column's type in one step.

use std::collections::HashMap;

use datafusion::arrow::datatypes::DataType;

use crate::cast::type_name;
use crate::error::{Error, Result};
use crate::schema::widen;
use crate::storage::Column;
use crate::types::{ColumnType, fold_case};

#[derive(Debug, Clone, Default)]
pub(crate) struct Targets {
    /// By the case-folded names of the file's columns.
    pub by_name: HashMap<String, Target>,
    /// For a statement that takes the file's columns in their order.
    pub by_position: Vec<Target>,
}

#[derive(Debug, Clone)]
pub(crate) struct Target {
    /// Of the table's column.
    pub name: String,
    pub data_type: ColumnType,
    pub firmness: Firmness,
    pub is_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Firmness {
    Declared,
    /// The statement may widen it.
    Evolving,
    /// It was taken from another file, so a value that does not fit may show the guess to be wrong.
    Guessed,
}

impl Targets {
    pub fn named(targets: impl IntoIterator<Item = Target>) -> Self {
        let by_name = targets.into_iter().map(|target| (fold_case(&target.name), target)).collect();
        Self { by_name, by_position: Vec::new() }
    }

    pub(super) fn find(&self, position: usize, name: &str) -> Option<&Target> {
        self.by_name.get(&fold_case(name)).or(self.by_position.get(position))
    }
}

impl Target {
    pub fn of(column: &Column, evolves: bool) -> Self {
        let firmness = if evolves { Firmness::Evolving } else { Firmness::Declared };
        Self { name: column.name.clone(), data_type: column.data_type.clone(), firmness, is_key: false }
    }

    /// The type to read, if the file's own values have no say in it. Text is read as it is written.
    pub(super) fn dictated(&self) -> Option<ColumnType> {
        match &self.data_type {
            ColumnType::Open => None,
            ColumnType::Text | ColumnType::BoundedText(_) => Some(ColumnType::Text),
            other => (self.firmness == Firmness::Declared).then(|| other.clone()),
        }
    }

    /// The type to read, given the one that the file's values have by themselves.
    pub(super) fn settle(&self, detected: &DataType) -> Result<DataType> {
        if let Some(dictated) = self.dictated() {
            return Ok(dictated.to_arrow());
        }
        match widen(&self.data_type.to_open_arrow(), detected) {
            Some(wide) => Ok(wide),
            // Exact numbers would have become doubles in one file too.
            None if self.firmness != Firmness::Guessed
                || self.data_type == ColumnType::Float64 && detected.is_numeric() =>
            {
                Ok(self.data_type.to_arrow())
            }
            None => Err(self.wrong_guess(detected)),
        }
    }

    pub fn wrong_guess(&self, found: &DataType) -> Error {
        let (name, guessed, found) = (&self.name, &self.data_type, type_name(found));
        Error::data(format!(
            "{name} has {found} values here, and {guessed} was guessed from an earlier file; declare its type with \
             ALTER TABLE ... ALTER COLUMN {name} TYPE {found}, or keep the old type that way to have such values refused"
        ))
    }

    /// For a list's elements, or with a name for a struct's field.
    pub(super) fn part(&self, field: Option<&str>) -> Option<Self> {
        let data_type = match (&self.data_type, field) {
            (ColumnType::List(element), None) => ColumnType::clone(element),
            (ColumnType::Struct(fields), Some(field)) => {
                fields.iter().find(|(name, _)| fold_case(name) == fold_case(field))?.1.clone()
            }
            _ => return None,
        };
        Some(Self { name: self.name.clone(), data_type, firmness: self.firmness, is_key: false })
    }
}
