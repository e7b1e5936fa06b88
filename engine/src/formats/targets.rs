//! The columns that a file's values are bound for. A value goes from its text to its column's type in one step.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use crate::catalog::{Column, widen};
use crate::common::{ColumnType, Error, Result, as_sql, fold_case, type_name};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Targets {
    /// By the case-folded names of the file's columns.
    pub by_name: HashMap<String, Target>,
    /// For a statement that takes the file's columns in their order.
    pub by_position: Vec<Target>,
    /// The file's columns that the query also computes with, sorts by or tests.
    pub operands: HashSet<String>,
    /// `* EXCLUDE`: the names that are left out, and the targets of the other columns in their order.
    pub all_but: Option<(Vec<String>, Vec<Target>)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    /// Of the table's column.
    pub name: String,
    pub data_type: ColumnType,
    pub firmness: Firmness,
    pub is_key: bool,
    /// Its numbers were guessed from another file, so `007` shows that it holds codes.
    pub refuses_codes: bool,
    /// Where the fields of a struct go that the query takes out of it.
    pub fields: HashMap<String, Target>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Firmness {
    Declared,
    /// The statement may widen it.
    Evolving,
    /// It was taken from another file, so a value that does not fit may show the guess to be wrong.
    Guessed,
    /// The query works on the values first, so the file has a say in their type.
    Loose,
    /// The query converts the values itself, and would fail on one that makes the column text.
    InsteadOfText,
}

impl Targets {
    pub fn named(targets: impl IntoIterator<Item = Target>) -> Self {
        let by_name = targets.into_iter().map(|target| (fold_case(&target.name), target)).collect();
        Self { by_name, ..Self::default() }
    }

    /// Turns `all_but` into positions, once the file's columns are known.
    pub(super) fn lay_out<'a>(&mut self, columns: impl Iterator<Item = &'a str>) {
        let Some((left_out, targets)) = self.all_but.take() else { return };
        let mut targets = targets.into_iter();
        let target = |name: &str| {
            if left_out.contains(&fold_case(name)) {
                Some(Target::new(name, ColumnType::Open))
            } else {
                targets.next()
            }
        };
        self.by_position = columns.map_while(target).collect();
    }

    pub fn find(&self, position: usize, name: &str) -> Option<Target> {
        let name = fold_case(name);
        let target = self.by_name.get(&name).or(self.by_position.get(position))?.clone();
        Some(if self.operands.contains(&name) { target.into_operand() } else { target })
    }

    /// Whether the statement tells rows apart by keys, as `APPLY` does.
    pub(super) fn have_keys(&self) -> bool {
        self.by_name.values().chain(&self.by_position).any(|target| target.is_key)
    }
}

impl Target {
    pub fn of(column: &Column, evolves: bool) -> Self {
        let firmness = if evolves { Firmness::Evolving } else { Firmness::Declared };
        let refuses_codes = column.is_guessed && column.data_type.to_arrow().is_numeric();
        Self { firmness, refuses_codes, ..Self::new(&column.name, column.data_type.clone()) }
    }

    pub fn new(name: &str, data_type: ColumnType) -> Self {
        let name = name.into();
        let firmness = Firmness::Evolving;
        let fields = HashMap::new();
        Self { name, data_type, firmness, is_key: false, refuses_codes: false, fields }
    }

    fn is_text(&self) -> bool {
        self.data_type.to_open_arrow().is_string()
    }

    /// As text, a value would compare and compute otherwise.
    pub fn into_operand(self) -> Self {
        if self.is_text() { Self { firmness: Firmness::Loose, ..self } } else { self }
    }

    /// The rows that do not fit may be the very ones that the query leaves out.
    pub fn behind_filter(&mut self) {
        if self.firmness == Firmness::Declared && !self.is_text() && !self.refuses_codes {
            self.firmness = Firmness::Loose;
        }
    }

    pub(super) fn is_behind_filter(&self) -> bool {
        self.firmness == Firmness::Loose && !self.is_text()
    }

    /// The type to read, if the file's own values have no say in it. Text is read as it is written.
    pub(super) fn dictated(&self) -> Option<ColumnType> {
        match &self.data_type {
            _ if self.firmness == Firmness::Loose => None,
            ColumnType::Open => None,
            ColumnType::Text | ColumnType::BoundedText(_) => Some(ColumnType::Text),
            other => (self.firmness == Firmness::Declared).then(|| other.clone()),
        }
    }

    /// The type to read, given the one that the file's values have by themselves.
    pub(super) fn settle(&self, detected: &DataType, is_respelt: bool) -> Result<DataType> {
        if let Some(dictated) = self.dictated() {
            return Ok(dictated.to_arrow());
        } else if self.firmness == Firmness::InsteadOfText {
            return Ok(if detected.is_string() { self.data_type.to_arrow() } else { detected.clone() });
        } else if self.firmness == Firmness::Loose && self.is_text() && is_respelt {
            let name = &self.name;
            let found = type_name(detected);
            return Err(Error::data(format!(
                "the text column {name} would not get its values as they are written, since the query also works on \
                 them as {found}; have the reader give text, with types, and cast them where the query needs it"
            )));
        } else if self.firmness == Firmness::Loose {
            let is_own = self.is_text() || detected.is_string() || self.data_type == ColumnType::Open;
            return Ok(if is_own { detected.clone() } else { self.data_type.to_arrow() });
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
        let name = as_sql(&self.name);
        let guessed = &self.data_type;
        let found = type_name(found);
        Error::data(format!(
            "{name} has {found} values here, and {guessed} was guessed from an earlier file; declare its type with \
             ALTER TABLE ... ALTER COLUMN {name} TYPE {found}, or as {guessed} to have them read as that"
        ))
    }

    /// For a list's elements, or with a name for a struct's field.
    pub(super) fn part(&self, field: Option<&str>) -> Option<Self> {
        if let Some(taken_out) = field.and_then(|field| self.fields.get(&fold_case(field))) {
            return Some(taken_out.clone());
        }
        let data_type = match (&self.data_type, field) {
            (ColumnType::List(element), None) => ColumnType::clone(element),
            (ColumnType::Struct(fields), Some(field)) => {
                fields.iter().find(|(name, _)| fold_case(name) == fold_case(field))?.1.clone()
            }
            _ => return None,
        };
        Some(Self { firmness: self.firmness, ..Self::new(&self.name, data_type) })
    }
}
