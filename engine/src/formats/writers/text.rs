//! Rows as lines of CSV or JSON.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray, StructArray};
use datafusion::arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::arrow::json::writer::make_encoder;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use super::json::{TIMESTAMP_FORM, ZONED_FORM, encoder_options};
use crate::common::Result;
use crate::formats::columns::distinct_names;

/// How the shell shows values.
pub const fn shown_as() -> FormatOptions<'static> {
    IN_FILES
        .with_datetime_format(Some(TIMESTAMP_FORM))
        .with_timestamp_tz_format(Some(ZONED_FORM))
        .with_null("NULL")
}

const IN_FILES: FormatOptions =
    FormatOptions::new().with_display_error(false).with_timestamp_format(Some(TIMESTAMP_FORM));

/// Turns rows into lines of CSV or JSON.
///
/// ```
/// # let connection = tpcdi_engine::Database::temporary()?.connect();
/// let batch = connection.query("SELECT 'a, b' AS text, NULL AS nothing")?.next().unwrap()?;
/// assert_eq!(tpcdi_engine::TextFormat::delimited(',', "").lines(&batch)?, "\"a, b\",\n");
/// # Ok::<(), tpcdi_engine::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct TextFormat {
    /// The delimiter and the text of NULL, unless it is JSON.
    fields: Option<(char, String)>,
    is_shown: bool,
}

impl TextFormat {
    /// Empty text is in quotes, and so is text that equals `null`.
    pub fn delimited(delimiter: char, null: &str) -> Self {
        Self { fields: Some((delimiter, null.into())), is_shown: false }
    }

    /// One object to a line.
    pub fn json_lines() -> Self {
        Self { fields: None, is_shown: false }
    }

    /// Spells values as [`shown_as`] does, and not so that they read back. In JSON, `NaN` is then a string.
    pub fn shown(self) -> Self {
        Self { is_shown: true, ..self }
    }

    /// The line of names. It is empty for JSON.
    pub fn header(&self, schema: &Schema) -> String {
        let mut line = String::new();
        if let Some((delimiter, null)) = &self.fields {
            schema
                .fields()
                .iter()
                .for_each(|it| self.push_field(&mut line, Some(it.name()), *delimiter, null));
            end_record(&mut line);
        }
        line
    }

    /// Each ends with a line feed.
    pub fn lines(&self, batch: &RecordBatch) -> Result<String> {
        match &self.fields {
            Some((delimiter, null)) => self.delimited_lines(batch, *delimiter, null),
            None => self.objects(batch),
        }
    }

    fn objects(&self, batch: &RecordBatch) -> Result<String> {
        // Readers keep one value for each key.
        let fields = batch.schema_ref().fields();
        let mut names: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
        if names.iter().collect::<HashSet<_>>().len() < names.len() {
            names = distinct_names(&names);
        }
        let fields =
            fields.iter().zip(names).map(|(field, name)| Field::clone(field).with_name(name)).collect();
        let rows = StructArray::try_new_with_length(fields, batch.columns().into(), None, batch.num_rows())?;
        let field = Arc::new(Field::new("", rows.data_type().clone(), false));
        let options = encoder_options(self.is_shown);
        let mut encoder = make_encoder(&field, &rows, &options)?;
        let mut text = Vec::new();
        for row in 0..rows.len() {
            encoder.encode(row, &mut text);
            text.push(b'\n');
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    fn delimited_lines(&self, batch: &RecordBatch, delimiter: char, null: &str) -> Result<String> {
        let options = if self.is_shown { shown_as() } else { IN_FILES };
        let column = |array| Ok((ArrayFormatter::try_new(array, &options)?, Array::logical_nulls(array)));
        let flat = |(field, array): (_, &ArrayRef)| match array.data_type().is_nested() && !self.is_shown {
            true => as_json(field, array),
            false => Ok(array.clone()),
        };
        let arrays =
            batch.schema_ref().fields().iter().zip(batch.columns()).map(flat).collect::<Result<Vec<_>>>()?;
        let columns = arrays.iter().map(|array| column(&**array)).collect::<Result<Vec<_>>>()?;
        let mut text = String::new();
        let mut value = String::new();
        for row in 0..batch.num_rows() {
            for (formatter, nulls) in &columns {
                value.clear();
                formatter.value(row).write(&mut value)?;
                let is_known = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                self.push_field(&mut text, is_known.then_some(&value), delimiter, null);
            }
            end_record(&mut text);
        }
        Ok(text)
    }

    /// The `csv` crate cannot quote one field by choice, and quotes are all that tells empty text from NULL.
    fn push_field(&self, text: &mut String, value: Option<&String>, delimiter: char, null: &str) {
        // Our reader could take spaces at either end for padding.
        let needs_quotes = |value: &str| {
            value.contains([delimiter, '"', '\n', '\r']) || !self.is_shown && value.trim_ascii() != value
        };
        match value {
            Some(value) if value.is_empty() || value == null || needs_quotes(value) => {
                let _ = write!(text, "\"{}\"", value.replace('"', "\"\""));
            }
            Some(value) => text.push_str(value),
            None => text.push_str(null),
        }
        text.push(delimiter);
    }
}

/// Arrow shows `['a, b']` just as `['a', 'b']`.
fn as_json(field: &FieldRef, array: &ArrayRef) -> Result<ArrayRef> {
    let options = encoder_options(false);
    let mut encoder = make_encoder(field, array, &options)?;
    let json = |row: usize| {
        let mut text = Vec::new();
        array.is_valid(row).then(|| encoder.encode(row, &mut text))?;
        String::from_utf8(text).ok()
    };
    Ok(Arc::new((0..array.len()).map(json).collect::<StringViewArray>()))
}

fn end_record(text: &mut String) {
    text.pop();
    text.push('\n');
}
