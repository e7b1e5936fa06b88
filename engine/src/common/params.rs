//! Values for a statement's placeholders.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;

use super::error::{Error, Result};

/// Values for the placeholders `$name`, `$1` and `?`. A value is never read as SQL. Names ignore case.
///
/// ```
/// use tpcdi_engine::{Database, Params};
///
/// let connection = Database::temporary()?.connect();
/// connection.execute("CREATE TABLE pet (name VARCHAR, legs INT)")?;
/// let params = Params::new().with("name", "O'Malley").with("legs", 4);
/// assert_eq!(connection.execute_with("INSERT INTO pet VALUES ($name, $legs)", &params)?, 1);
/// # Ok::<(), tpcdi_engine::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Params {
    values: BTreeMap<String, ScalarValue>,
    /// Set if they were given by position, so that none may be left over.
    count: Option<usize>,
}

/// Those of a statement that go by position.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Placeholders {
    pub question_marks: usize,
    /// As in `$3`.
    pub highest_number: usize,
}

impl Params {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds `$1`, `$2` and so on, or each `?` in turn. The statements must take just so many.
    pub fn by_position(values: impl IntoIterator<Item = ScalarValue>) -> Self {
        let values: BTreeMap<_, _> = (1_usize..).map(|number| number.to_string()).zip(values).collect();
        Self { count: Some(values.len()), values }
    }

    /// Binds `$name`.
    pub fn with(mut self, name: &str, value: impl Into<ScalarValue>) -> Self {
        self.values.insert(name.to_lowercase(), value.into());
        self
    }

    /// Binds `$name` to a list of text values, such as the paths for a file reader.
    pub fn with_list<S: AsRef<str>>(self, name: &str, values: impl IntoIterator<Item = S>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| ScalarValue::from(value.as_ref())).collect();
        self.with(name, ScalarValue::List(ScalarValue::new_list_nullable(&values, &DataType::Utf8)))
    }

    pub(crate) fn check_count(&self, statements: impl Iterator<Item = Placeholders>) -> Result<()> {
        let (marks, numbers) = statements.fold((0, 0), |(marks, numbers), own| {
            (marks + own.question_marks, own.highest_number.max(numbers))
        });
        Error::refuse(&[("? beside $1", marks > 0 && numbers > 0)])?;
        match (self.count, marks + numbers) {
            (Some(given), taken) if given != taken => Err(Error::sql(format!(
                "the number of values is {given}, and that of the placeholders ? or $1 is {taken}"
            ))),
            _ => Ok(()),
        }
    }

    /// For a statement that has `count` of them, after so many `earlier` ones. The lexer calls its own `?1`, `?2` and so on.
    pub(crate) fn with_question_marks(&self, earlier: usize, count: usize) -> Self {
        let value = |own: usize| Some((format!("?{own}"), self.get(&(earlier + own).to_string())?.clone()));
        let mut params = self.clone();
        params.values.extend((1..=count).filter_map(value));
        params
    }

    pub(crate) fn get(&self, name: &str) -> Option<&ScalarValue> {
        self.values.get(&name.to_lowercase())
    }
}
