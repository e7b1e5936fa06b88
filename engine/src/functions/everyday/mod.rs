//! Functions that people know from DuckDB, and that DataFusion lacks. Those that SQL can spell are the binder's `shorthands`.

mod calendar;
mod json;
mod mode;
mod patterns;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

pub(super) use mode::mode;

use crate::common::{TIMESTAMP, type_name};

const TEXT: DataType = DataType::Utf8View;

pub(super) fn functions() -> Vec<ScalarUDF> {
    let functions = [
        Plain::new(
            "date_diff(part, start, end)",
            "How many boundaries of the part lie between two dates or timestamps, so that 31 January and 1 February are a `'month'` \
             apart. The parts go from `'microsecond'` to `'year'`. For `'week'`, it counts whole seven days.",
            vec![TEXT, TIMESTAMP, TIMESTAMP],
            DataType::Int64,
            calendar::date_diff,
        ),
        Plain::new(
            "last_day(date)",
            "The last day of the date's month.",
            vec![TIMESTAMP],
            DataType::Date32,
            calendar::last_day,
        ),
        Plain::new(
            "regexp_extract(text, pattern [, group])",
            "The first match of a regular expression, or one of its groups. Without a match it is empty text.",
            vec![TEXT, TEXT, DataType::Int64],
            TEXT,
            patterns::extract,
        ),
        Plain::new(
            "similar_to(text, pattern [, escape])",
            "`text SIMILAR TO pattern`: whether all of the text matches a pattern of the SQL standard, in which `%` and `_` are wildcards.",
            vec![TEXT, TEXT, TEXT],
            DataType::Boolean,
            patterns::similar_to,
        ),
        Plain::new(
            "json_extract(json, path)",
            "A part of JSON text, as JSON, or NULL if there is none. The path is like `'$.a[0]'` or `'/a/0'`, or is one key. Also `json -> path`.",
            vec![TEXT, TEXT],
            TEXT,
            json::extract,
        ),
        Plain::new(
            "json_extract_string(json, path)",
            "As `json_extract`, but a string loses its quotes and `null` is NULL. Also `json ->> path`.",
            vec![TEXT, TEXT],
            TEXT,
            json::extract_string,
        ),
    ];
    functions.into_iter().map(Into::into).collect()
}

/// A function whose arguments and result have fixed types.
#[derive(Debug)]
struct Plain {
    manual: Documentation,
    takes: Vec<DataType>,
    gives: DataType,
    kernel: fn(&[ArrayRef]) -> Result<ArrayRef>,
    signature: Signature,
}

impl Plain {
    /// An argument in square brackets may be left out.
    fn new(
        syntax: &str,
        description: &str,
        takes: Vec<DataType>,
        gives: DataType,
        kernel: fn(&[ArrayRef]) -> Result<ArrayRef>,
    ) -> Self {
        let manual = Documentation::builder(Default::default(), description, syntax).build();
        Self { manual, takes, gives, kernel, signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl PartialEq for Plain {
    fn eq(&self, other: &Self) -> bool {
        self.manual == other.manual
    }
}

impl Eq for Plain {}

impl std::hash::Hash for Plain {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl ScalarUDFImpl for Plain {
    fn name(&self) -> &str {
        self.manual.syntax_example.split('(').next().unwrap_or_default()
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.manual)
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let syntax = &self.manual.syntax_example;
        if !(self.takes.len() - syntax.matches('[').count()..=self.takes.len()).contains(&types.len()) {
            return plan_err!("it is called as {syntax}");
        }
        let fits = |given: &DataType, wanted: &DataType| match wanted {
            _ if given.is_null() || given.is_string() => true,
            DataType::Timestamp(..) => matches!(given, DataType::Date32 | DataType::Timestamp(..)),
            _ => given.is_integer() && wanted.is_integer(),
        };
        match types.iter().zip(&self.takes).find(|(given, wanted)| !fits(given, wanted)) {
            Some((given, wanted)) => {
                plan_err!("{syntax} takes {}, not {}", type_name(wanted), type_name(given))
            }
            None => Ok(self.takes[..types.len()].to_vec()),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.gives.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns =
            args.args.iter().map(|value| value.to_array(args.number_rows)).collect::<Result<Vec<_>>>()?;
        (self.kernel)(&columns).map(ColumnarValue::Array)
    }
}
