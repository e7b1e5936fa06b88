//! The arguments of a reader's table function.

use std::collections::BTreeMap;
use std::ops::Range;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use super::columns::FileColumn;
use super::findings::Findings;
use super::paths::FoundFile;
use super::tallies::Tally;
use super::targets::{Target, Targets};
use crate::catalog::Column;
use crate::common::{Error, Result};

/// A reader takes the options it knows. What is left over is an error, never ignored.
#[derive(Clone)]
pub(crate) struct Options {
    function: String,
    paths: ScalarValue,
    named: BTreeMap<String, ScalarValue>,
    known: Vec<&'static str>,
    /// Takes the place of the option `columns`, and stands for all of a file's fields.
    pub(super) declared: Option<Vec<FileColumn>>,
    pub targets: Targets,
    pub findings: Findings,
    /// What the paths stand for.
    pub(super) files: Vec<FoundFile>,
    /// The reader adds the columns of [`Note`](super::Note) that it has, and does not stop at a bad row.
    pub keeps_bad_rows: bool,
    /// The reader gives the tallies of its pieces, and not their rows.
    pub(super) gives_tallies: bool,
    pub(super) tallies: KnownTallies,
}

/// By the number of the file.
pub(super) type KnownTallies = BTreeMap<usize, Vec<(Range<u64>, Tally)>>;

/// An option's value as text, in which form each reader takes it too.
#[derive(Serialize, Deserialize)]
pub(super) enum Written {
    One(String),
    List(Vec<String>),
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Options").field(&self.function).finish()
    }
}

impl Options {
    /// Those that no reader has taken yet.
    pub(super) fn written(&self) -> Option<BTreeMap<String, Written>> {
        let write = |value: &ScalarValue| match value {
            ScalarValue::List(_) => as_texts(value).map(Written::List),
            _ => Some(Written::One(value.to_string())),
        };
        self.named.iter().map(|(name, value)| Some((name.clone(), write(value)?))).collect()
    }

    pub(super) fn from_written(function: &str, named: &BTreeMap<String, Written>) -> Self {
        let read = |value: &Written| match value {
            Written::One(text) => text.as_str().into(),
            Written::List(texts) => {
                let texts: Vec<_> = texts.iter().map(|text| text.as_str().into()).collect();
                ScalarValue::List(ScalarValue::new_list_nullable(&texts, &DataType::Utf8))
            }
        };
        let named = named.iter().map(|(name, value)| (name.clone(), read(value))).collect();
        Self { named, ..Self::new(function, ScalarValue::Null) }
    }

    pub fn new(function: &str, paths: ScalarValue) -> Self {
        Self {
            function: function.into(),
            paths,
            named: BTreeMap::new(),
            known: Vec::new(),
            declared: None,
            gives_tallies: false,
            tallies: KnownTallies::new(),
            targets: Targets::default(),
            findings: Findings::default(),
            files: Vec::new(),
            keeps_bad_rows: false,
        }
    }

    pub fn set(&mut self, name: &str, value: ScalarValue) -> Result<()> {
        match self.named.insert(name.into(), value) {
            Some(_) => Err(self.error(format!("option {name} is given twice"))),
            None => Ok(()),
        }
    }

    /// Reads a file into these columns of a table.
    pub fn declare_table<'a>(&mut self, columns: impl Iterator<Item = &'a Column>) {
        let column = |column: &Column| FileColumn {
            nullable: column.nullable,
            refuses_codes: Target::of(column, false).refuses_codes,
            ..FileColumn::new(&column.name, &column.data_type)
        };
        self.declared = Some(columns.map(column).collect());
    }

    pub fn rename(&mut self, other_name: &str, name: &str) -> Result<()> {
        self.named.remove(other_name).map_or(Ok(()), |value| self.set(name, value))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    pub(super) fn set_default(&mut self, name: &str, value: ScalarValue) {
        self.named.entry(name.into()).or_insert(value);
    }

    /// One ASCII character, or none if the option is empty.
    pub(super) fn character(&mut self, name: &'static str, default: &str) -> Result<Option<u8>> {
        match self.text(name)?.as_deref().unwrap_or(default).as_bytes() {
            [] => Ok(None),
            br"\t" => Ok(Some(b'\t')),
            &[byte] if byte != b'\n' && byte != b'\r' => Ok(Some(byte)),
            _ => Err(self.error(format!("option {name} must be one ASCII character, and no line end"))),
        }
    }

    pub(super) fn function(&self) -> &str {
        &self.function
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::sql(message).context(&self.function)
    }

    pub fn paths(&self) -> Result<Vec<String>> {
        as_texts(&self.paths)
            .filter(|paths| !paths.is_empty())
            .ok_or_else(|| self.error("give a path or a list of paths first"))
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.take(name, "text", as_text)
    }

    pub(super) fn texts(&mut self, name: &'static str) -> Result<Vec<String>> {
        Ok(self.take(name, "text or a list of texts", as_texts)?.unwrap_or_default())
    }

    pub(super) fn required_text(&mut self, name: &'static str, example: &str) -> Result<String> {
        self.text(name)?
            .ok_or_else(|| self.error(format!("option {name} is required, as in {name} => '{example}'")))
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.take(name, "true or false", |value| match value {
            ScalarValue::Boolean(flag) => *flag,
            other => as_text(other)?.to_lowercase().parse().ok(),
        })
    }

    pub(super) fn count(&mut self, name: &'static str) -> Result<Option<usize>> {
        self.take(name, "a whole number from 0 up", |value| {
            (value.data_type().is_integer() || value.data_type().is_string())
                .then(|| value.to_string().parse().ok())?
        })
    }

    fn take<T>(
        &mut self,
        name: &'static str,
        kind: &str,
        read: fn(&ScalarValue) -> Option<T>,
    ) -> Result<Option<T>> {
        self.known.push(name);
        let Some(value) = self.named.remove(name) else { return Ok(None) };
        read(&value).map(Some).ok_or_else(|| self.error(format!("option {name} must be {kind}, not {value}")))
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let Some(unknown) = self.named.keys().next() else { return Ok(()) };
        if self.known.is_empty() {
            return Err(self.error(format!("there is no option {unknown} for this format")));
        }
        self.known.sort_unstable();
        Err(self.error(format!("there is no option {unknown}; the options are {}", self.known.join(", "))))
    }
}

fn as_text(value: &ScalarValue) -> Option<String> {
    value.try_as_str().flatten().map(Into::into)
}

fn as_texts(value: &ScalarValue) -> Option<Vec<String>> {
    let values = match value {
        ScalarValue::List(list) => ScalarValue::convert_array_to_scalar_vec(&**list).ok()?.pop()??,
        single => vec![single.clone()],
    };
    values.iter().map(as_text).collect()
}
