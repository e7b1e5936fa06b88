//! The columns that say where a row came from and what is wrong with it, so that it can be rejected later.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StringViewArray, StringViewBuilder};
use datafusion::arrow::datatypes::{DataType, Field};
use serde_json::Value;

use super::records::Fault;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Note {
    File,
    Line,
    /// The record's text.
    Raw,
    /// A JSON object, or NULL for a good row.
    Errors,
}

impl Note {
    pub const ALL: [Self; 4] = [Self::File, Self::Line, Self::Raw, Self::Errors];

    /// In capitals, as no user's column is once its case is folded.
    pub fn name(self) -> &'static str {
        ["FILE", "LINE", "RAW", "ERRORS"][self as usize]
    }

    pub fn is_name(name: &str) -> bool {
        Self::ALL.iter().any(|note| note.name() == name)
    }

    pub fn field(self) -> Field {
        let kind = if self == Self::Line { DataType::Int64 } else { DataType::Utf8View };
        Field::new(self.name(), kind, matches!(self, Self::Raw | Self::Errors))
    }
}

/// Every error about the number of a record's fields has these words.
pub(crate) const MISCOUNT: &str = "fields, found";

/// Takes the field of each error, or `None` if the whole record is at fault, and its message.
pub(crate) fn errors_as_json<'a>(errors: impl Iterator<Item = (Option<&'a str>, &'a str)>) -> String {
    let member = |(field, message): (Option<&str>, &str)| {
        let key = field.map_or("record".into(), |name| format!("field {name}"));
        format!("{}:{}", Value::from(key), Value::from(message))
    };
    format!("{{{}}}", errors.map(member).collect::<Vec<_>>().join(","))
}

/// The `faults` are in the order of their rows.
pub(super) fn errors_by_row(faults: &[Fault], rows: usize) -> ArrayRef {
    let mut errors = vec![None; rows];
    for of_row in faults.chunk_by(|a, b| a.row == b.row) {
        errors[of_row[0].row] =
            Some(errors_as_json(of_row.iter().map(|fault| (fault.field.as_deref(), &*fault.message))));
    }
    Arc::new(StringViewArray::from_iter(errors))
}

/// Every row refers to one copy of the text.
pub(super) fn repeat(text: &str, rows: usize) -> ArrayRef {
    let mut builder = StringViewBuilder::with_capacity(rows).with_fixed_block_size(text.len().max(1) as u32);
    // It fails only past 4 GiB, which no path is.
    let _ = builder.try_append_value_n(text, rows);
    Arc::new(builder.finish())
}
