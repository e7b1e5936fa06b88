//! `try_to_date` and `try_to_timestamp`, for rules that ask whether text is a date.

use datafusion::arrow::array::{Array, AsArray, TimestampMicrosecondArray, new_null_array};
use datafusion::arrow::compute::is_not_null;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_DATETIME;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::date_text::{Patterns, items_to_read, parse};
use crate::common::{OnFailure, TIMESTAMP, cast};

const WITHOUT_SECONDS: [&str; 2] = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M"];

pub(super) fn functions() -> [ScalarUDF; 2] {
    [("try_to_date", "date", DataType::Date32), ("try_to_timestamp", "timestamp", TIMESTAMP)].map(
        |(name, noun, kind)| {
            let description = format!("The text as a {noun}, or NULL if it is none.");
            let manual = Documentation::builder(
                DOC_SECTION_DATETIME,
                description,
                format!("{name}(text [, format, ...])"),
            )
            .with_argument("text", "Text, or a date or timestamp. A number is read by its digits.")
            .with_argument(
                "format",
                "Patterns such as `DD/MM/YYYY` or `%d/%m/%Y`, tried in turn. The default is ISO 8601.",
            );
            TryTo {
                name,
                kind,
                manual: manual.build(),
                signature: Signature::user_defined(Volatility::Immutable),
            }
            .into()
        },
    )
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TryTo {
    name: &'static str,
    kind: DataType,
    manual: Documentation,
    signature: Signature,
}

impl ScalarUDFImpl for TryTo {
    fn name(&self) -> &str {
        self.name
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.manual)
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// A file's column is detected as dates if all its values are good, and a rule must hold for that file too.
    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let mut coerced = vec![DataType::Utf8View; types.len()];
        match types.first() {
            None => return plan_err!("{} takes at least one argument", self.name),
            Some(known @ (DataType::Date32 | DataType::Timestamp(..))) => coerced[0] = known.clone(),
            Some(_) => {}
        }
        Ok(coerced)
    }

    fn return_type(&self, _types: &[DataType]) -> Result<DataType> {
        Ok(self.kind.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = ColumnarValue::values_to_arrays(&args.args)?;
        let values = &columns[0];
        let formats = &columns[1..];
        let Some(texts) = values.as_string_view_opt() else {
            return Ok(ColumnarValue::Array(cast(values, &self.kind, OnFailure::Null)?));
        };
        let by_cast = match formats {
            // Arrow's cast takes no count of seconds for a date.
            [] => datafusion::arrow::compute::cast(values, &self.kind)?,
            _ => new_null_array(&self.kind, texts.len()),
        };
        let patterns = Patterns::new(formats)?;
        let without_seconds = WITHOUT_SECONDS.map(items_to_read);
        let read = |(row, text): (usize, Option<&str>)| {
            let text = text.filter(|_| by_cast.is_null(row))?;
            match formats {
                [] => without_seconds.iter().find_map(|items| parse(text, items)),
                _ => patterns.read(text, row),
            }
        };
        let by_format: TimestampMicrosecondArray = texts.iter().enumerate().map(read).collect();
        let by_format = cast(&by_format, &self.kind, OnFailure::Null)?;
        Ok(ColumnarValue::Array(zip(&is_not_null(&by_cast)?, &by_cast, &by_format)?))
    }
}
