//! `round(x, places)` of a double, which goes by the digits that it is shown with, as a cast does.

use std::sync::Arc;

use crate::common::portable;
use datafusion::arrow::array::{AsArray, Float64Array};
use datafusion::arrow::compute::binary;
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use datafusion::common::Result;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

/// From here on, a double has no fraction.
const WHOLE_FROM: f64 = (1_u64 << 52) as f64;

pub(crate) fn round_double() -> Arc<ScalarUDF> {
    let signature = Signature::exact(vec![DataType::Float64, DataType::Int64], Volatility::Immutable);
    Arc::new(RoundDouble(signature).into())
}

/// 1.005 is a little less than that, and yet it is the double nearest to the tie.
fn round(value: f64, places: i64) -> f64 {
    let power = 10_f64.powi(places.unsigned_abs().min(308) as i32);
    let in_units = if places < 0 { value.abs() / power } else { value.abs() * power };
    let from_units = |units: f64| if places < 0 { units * power } else { units / power };
    if in_units.is_nan() || in_units >= WHOLE_FROM {
        return value;
    }
    let whole = in_units.floor();
    let is_past_tie = value.abs() >= from_units(whole + 0.5) && value.abs() != from_units(whole);
    from_units(whole + f64::from(is_past_tie)).copysign(value)
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RoundDouble(#[serde(with = "portable::signature")] Signature);

impl ScalarUDFImpl for RoundDouble {
    fn name(&self) -> &str {
        "round"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = ColumnarValue::values_to_arrays(&args.args)?;
        let rounded: Float64Array =
            binary(columns[0].as_primitive::<Float64Type>(), columns[1].as_primitive::<Int64Type>(), round)?;
        Ok(ColumnarValue::Array(Arc::new(rounded)))
    }
}
