//! Values for a statement's `$name` placeholders.

use std::collections::BTreeMap;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;

/// Values for `$name` and `$1` placeholders. A value is never read as SQL. Names ignore case.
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
pub struct Params(BTreeMap<String, ScalarValue>);

impl Params {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds `$name`.
    pub fn with(mut self, name: &str, value: impl Into<ScalarValue>) -> Self {
        self.0.insert(name.to_lowercase(), value.into());
        self
    }

    /// Binds `$name` to a list of text values, such as the paths for a file reader.
    pub fn with_list<S: AsRef<str>>(self, name: &str, values: impl IntoIterator<Item = S>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| ScalarValue::from(value.as_ref())).collect();
        self.with(name, ScalarValue::List(ScalarValue::new_list_nullable(&values, &DataType::Utf8)))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&ScalarValue> {
        self.0.get(&name.to_lowercase())
    }
}
