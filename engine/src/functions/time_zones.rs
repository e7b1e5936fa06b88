//! `AT TIME ZONE`, which turns an instant into a zone's local time, and a local time into an instant.

use std::sync::Arc;

use chrono::{Offset, TimeDelta, TimeZone};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::array::{AsArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, Result, exec_datafusion_err, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_DATETIME;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};

use super::convert::convert;
use crate::common::{ColumnType, TIMESTAMP, moment};

/// `now()` has no zone here, though nobody means it as a local time.
pub(crate) fn take_now_as_instant(value: &mut Expr, schema: &DFSchema) -> Result<()> {
    let calls =
        |name| value.exists(|part| Ok(matches!(part, Expr::ScalarFunction(call) if call.name() == name)));
    if calls("now")? && !calls("timezone")? && value.get_type(schema)? == TIMESTAMP {
        convert(value, &TIMESTAMP, &ColumnType::TimestampUtc.to_arrow());
    }
    Ok(())
}

pub(super) fn function() -> ScalarUDF {
    let description = "The local time of an instant in a zone, or the instant of a local time there. \
        It is also written `moment AT TIME ZONE zone`.";
    let manual = Documentation::builder(DOC_SECTION_DATETIME, description, "timezone(zone, moment)")
        .with_argument("zone", "A name such as `Europe/Oslo`, or an offset from UTC such as `+02:00`.")
        .with_argument(
            "moment",
            "A `TIMESTAMPTZ` gives a `TIMESTAMP`, and a `TIMESTAMP` or a date gives a `TIMESTAMPTZ`.",
        );
    AtTimeZone { manual: manual.build(), signature: Signature::user_defined(Volatility::Immutable) }.into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct AtTimeZone {
    manual: Documentation,
    signature: Signature,
}

impl ScalarUDFImpl for AtTimeZone {
    fn name(&self) -> &str {
        "timezone"
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.manual)
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let moment = match types {
            [_, DataType::Timestamp(_, Some(_))] => ColumnType::TimestampUtc.to_arrow(),
            [_, DataType::Timestamp(_, None) | DataType::Date32 | DataType::Null] => TIMESTAMP,
            _ => {
                return plan_err!(
                    "AT TIME ZONE takes a TIMESTAMP or a TIMESTAMPTZ; cast the value to one of them"
                );
            }
        };
        Ok(vec![DataType::Utf8View, moment])
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(if types[1] == TIMESTAMP { ColumnType::TimestampUtc.to_arrow() } else { TIMESTAMP })
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = ColumnarValue::values_to_arrays(&args.args)?;
        let zones = columns[0].as_string_view();
        let moments = columns[1].as_primitive::<TimestampMicrosecondType>();
        let shift = if *args.return_type() == TIMESTAMP { to_local_time } else { to_instant };
        let shifted = zones.iter().zip(moments).map(|row| {
            let (Some(name), Some(at)) = row else { return Ok(None) };
            let zone = name.parse().or_else(|_| name.to_uppercase().parse());
            let zone =
                zone.map_err(|_| exec_datafusion_err!("{name:?} is no time zone; one is 'Europe/Oslo'"))?;
            shift(at, zone).map(Some).ok_or_else(|| exec_datafusion_err!("overflow in AT TIME ZONE"))
        });
        let shifted = shifted.collect::<Result<TimestampMicrosecondArray>>()?;
        Ok(ColumnarValue::Array(Arc::new(shifted.with_data_type(args.return_type().clone()))))
    }
}

fn micros(offset: impl Offset) -> i64 {
    i64::from(offset.fix().local_minus_utc()) * 1_000_000
}

fn to_local_time(instant: i64, zone: Tz) -> Option<i64> {
    Some(instant + micros(zone.offset_from_utc_datetime(&moment(instant)?)))
}

/// As in PostgreSQL, a time that comes twice is the later one, and one that is skipped is read by the earlier offset.
fn to_instant(local: i64, zone: Tz) -> Option<i64> {
    let time = moment(local)?;
    let offset = match zone.offset_from_local_datetime(&time).latest() {
        Some(offset) => offset,
        None => zone.offset_from_utc_datetime(&time.checked_sub_signed(TimeDelta::days(1))?),
    };
    Some(local - micros(offset))
}
