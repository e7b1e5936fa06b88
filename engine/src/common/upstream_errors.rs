//! The errors of DataFusion and Arrow, in the user's words.
//!
//! They come only as text, which names Arrow's types and DataFusion's stages. `tests/engine/errors.rs` has a statement for
//! each rewording, so that an upgrade which changes a text shows there.

use std::sync::LazyLock;

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::tokenizer::{Location, Span};
use regex::{Captures, Regex};

use super::cast::type_name;
use super::error::{Error, ErrorKind};

/// The first pattern that matches a whole message gives the new one.
const REWORDINGS: [(&str, &str); 20] = [
    (r".*Failed to unify argument types of make_array: \[(.*?)\].*", "no list can hold all of $1"),
    (
        r".*to satisfy a call to '(\w+)' function: coercion from (.*?) to the signature.*",
        "$1 does not take ($2)",
    ),
    // A function of ours has said what is wrong.
    (r".*coercion failed with: Error during planning: (.*?)\.* No function matches.*", "$1"),
    (
        r".*No function matches the given name and argument types '(\w+)\((.*?)\)'\. You.*",
        "$1 does not take ($2)",
    ),
    (r"Cannot coerce arithmetic expression (.*) to valid types", "there is no operator for $1"),
    (r"Cannot get result type for \w+ operation (.*?): Invalid.*", "there is no operator for $1"),
    (r"Cannot infer common argument type for .*operation (.*)", "there is no operator for $1"),
    (
        r"There isn't a common type to coerce (.*) and (.*) in (\w+) expression",
        "there is no operator for $1 $3 $2",
    ),
    (r"(?:Cannot automatically convert|Unsupported CAST from) (.*) to (.*)", "$1 cannot be cast to $2"),
    (r"Casting from (.*) to (.*) not supported", "$1 cannot be cast to $2"),
    (r"Types don't match .* of type (.*) for field of type (.*)", "$1 cannot be cast to $2"),
    (
        r"Incompatible inputs for Union: .* of type (.*), but got incompatible type (.*) on column (.*)",
        "column $3 cannot hold both $1 and $2",
    ),
    (
        r"Inconsistent data type across values list .* Was (.*) but found (.*)",
        "a column of VALUES cannot hold both $1 and $2",
    ),
    (r"Cannot access field at argument \d+: type (.*) is not Struct.*", "a value of type $1 has no fields"),
    (
        r"Unsupported Interval Expression with last_field.*",
        "an interval of a range of units is not supported; write '1 year 2 months'",
    ),
    (
        r"Cannot merge sorted runs: a single record batch .*",
        "the memory limit is too low for the values that an aggregate keeps of one group",
    ),
    // Text that meets a number is cast to this type, which users never see.
    (
        r"Cannot cast string (.*) to value of Decimal256\(76, 10\) type",
        "Cannot cast string $1 to a number; TRY_CAST gives NULL for such text",
    ),
    (r"Cannot cast string (.*) to value of Decimal128\(38, 10\) type", "Cannot cast string $1 to DECIMAL"),
    (r"Cannot cast (string|value) (.*) to value of (.*) type", "Cannot cast $1 $2 to $3"),
    (
        r"(.*) is too (large|small) to store in a Decimal\d+ of precision (\d+)\. (.*)",
        "$1 is too $2 to store in a DECIMAL of precision $3. $4",
    ),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compiled = |(pattern, wording)| Some((Regex::new(&format!("(?s)^{pattern}$")).ok()?, wording));
    REWORDINGS.into_iter().filter_map(compiled).collect()
});

/// Finds one of Arrow's types, with brackets up to four deep. It also finds what is in quotes, which is the user's text.
static TYPE_OR_TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let brackets = (0..3).fold(r"\([^()]*\)".to_owned(), |inner, _| format!(r"\((?:[^()]|{inner})*\)"));
    Regex::new(&format!(r#"\B'.*'\B|"[^"]*"|\b[A-Z][a-zA-Z0-9]*[a-z0-9]\b(?:{brackets})?"#)).ok()
});

fn reworded(message: &str) -> Option<String> {
    let (pattern, wording) = PATTERNS.iter().find(|(pattern, _)| pattern.is_match(message))?;
    Some(with_sql_types(&pattern.replace(message, *wording)))
}

fn with_sql_types(message: &str) -> String {
    let name = |found: &Captures| match found[0].parse() {
        Ok(DataType::Null) => "NULL".into(),
        Ok(kind) => type_name(&kind),
        Err(_) => found[0].to_owned(),
    };
    TYPE_OR_TEXT.as_ref().map_or(message.into(), |pattern| pattern.replace_all(message, name)).into_owned()
}

fn in_our_words(message: &str) -> String {
    reworded(message).unwrap_or_else(|| with_sql_types(message))
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::from(&error)
    }
}

/// Takes the cause out of DataFusion's wrappers, which name only its own stages.
impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        use DataFusionError as E;
        let converted = match error.find_root() {
            E::External(cause) => cause.downcast_ref().cloned().unwrap_or_else(|| Self::data(cause)),
            E::ArrowError(cause, _) => Self::from(&**cause),
            E::SQL(cause, _) => Self::sql(cause),
            E::Plan(message) | E::Configuration(message) => Self::sql(in_our_words(message)),
            E::SchemaError(cause, _) => Self::sql(cause.to_string().trim_start_matches("Schema error: ")),
            E::NotImplemented(message) => Self::sql(
                reworded(message).unwrap_or_else(|| format!("not supported: {}", with_sql_types(message))),
            ),
            // It may be the user's own text, from `error()`.
            E::Execution(message) => Self::data(reworded(message).unwrap_or_else(|| message.clone())),
            E::ResourcesExhausted(message) => {
                Self::new(ErrorKind::Memory, reworded(message).unwrap_or_else(|| message.clone()))
            }
            E::IoError(cause) => Self::new(ErrorKind::Io, cause),
            other => Self::new(ErrorKind::Internal, other),
        };
        let location = |at: datafusion::common::Location| Location::new(at.line, at.column);
        match error.diagnostic().and_then(|diagnostic| diagnostic.span) {
            Some(span) => converted.at(Span::new(location(span.start), location(span.end))),
            None => converted,
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::from(&error)
    }
}

impl From<&ArrowError> for Error {
    fn from(error: &ArrowError) -> Self {
        use ArrowError as E;
        match error {
            E::ExternalError(cause) => cause.downcast_ref().cloned().unwrap_or_else(|| Self::data(cause)),
            E::CastError(message) | E::ParseError(message) | E::InvalidArgumentError(message) => {
                Self::data(in_our_words(message))
            }
            other => Self::data(other),
        }
    }
}
