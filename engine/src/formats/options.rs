//! The arguments of a reader's table function.

use std::collections::BTreeMap;

use datafusion::common::ScalarValue;

use crate::error::{Error, Result};

/// A reader takes the options it knows. What is left over is an error, never ignored.
pub(crate) struct Options {
    function: String,
    paths: ScalarValue,
    named: BTreeMap<String, ScalarValue>,
    known: Vec<&'static str>,
}

impl Options {
    pub fn new(function: &str, paths: ScalarValue) -> Self {
        Self { function: function.into(), paths, named: BTreeMap::new(), known: Vec::new() }
    }

    pub fn set(&mut self, name: &str, value: ScalarValue) -> Result<()> {
        match self.named.insert(name.into(), value) {
            Some(_) => Err(self.error(format!("option {name} is given twice"))),
            None => Ok(()),
        }
    }

    pub(super) fn function(&self) -> &str {
        &self.function
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::sql(message).context(&self.function)
    }

    pub(super) fn paths(&self) -> Result<Vec<String>> {
        let values = match &self.paths {
            ScalarValue::List(list) => ScalarValue::convert_array_to_scalar_vec(&**list)?.pop().flatten(),
            single => Some(vec![single.clone()]),
        };
        let paths = values.and_then(|values| values.iter().map(as_text).collect::<Option<Vec<_>>>());
        paths
            .filter(|paths| !paths.is_empty())
            .ok_or_else(|| self.error("give a path or a list of paths first"))
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.take(name, "text", as_text)
    }

    pub(super) fn required_text(&mut self, name: &'static str, example: &str) -> Result<String> {
        self.text(name)?
            .ok_or_else(|| self.error(format!("option {name} is required, as in {name} => '{example}'")))
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.take(name, "true or false", |value| match value {
            ScalarValue::Boolean(flag) => *flag,
            _ => None,
        })
    }

    pub(super) fn count(&mut self, name: &'static str) -> Result<Option<usize>> {
        self.take(name, "a whole number from 0 up", |value| {
            value.data_type().is_integer().then(|| value.to_string().parse().ok())?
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
        self.known.sort_unstable();
        Err(self.error(format!("there is no option {unknown}; the options are {}", self.known.join(", "))))
    }
}

fn as_text(value: &ScalarValue) -> Option<String> {
    value.try_as_str().flatten().map(Into::into)
}
