//! How a total becomes a sum or an average.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ArrowPrimitiveType, Float64Array, PrimitiveArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, DurationMicrosecondType, Int64Type, UInt64Type, i256,
};
use datafusion::common::{Result, ScalarValue, exec_datafusion_err};
use serde::{Deserialize, Serialize};

use super::quotients::Division;
use super::total::Total;
use crate::common::portable;
use crate::common::type_name;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Outcome {
    #[serde(with = "portable::as_text")]
    pub result: DataType,
    /// For an average, how many more places it has than the values. A double has none.
    pub extra_places: Option<i32>,
}

impl Outcome {
    pub fn of(&self, totals: &[Total]) -> Result<ArrayRef> {
        match self.result {
            DataType::Float64 => {
                let division = Division::new(self.extra_places.unwrap_or(0));
                let average =
                    |total: &Total| (total.count > 0).then(|| division.double(total.value(), count(total)));
                Ok(Arc::new(totals.iter().map(average).collect::<Float64Array>()))
            }
            DataType::Decimal128(digits, _) => {
                let limit = 10_u128.pow(digits.into());
                self.narrow::<Decimal128Type>(totals, |value| (value.unsigned_abs() < limit).then_some(value))
            }
            DataType::Duration(_) => {
                self.narrow::<DurationMicrosecondType>(totals, |value| value.try_into().ok())
            }
            DataType::UInt64 => self.narrow::<UInt64Type>(totals, |value| value.try_into().ok()),
            _ => self.narrow::<Int64Type>(totals, |value| value.try_into().ok()),
        }
    }

    pub fn of_one(&self, total: Total) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.of(&[total])?, 0)
    }

    fn narrow<T: ArrowPrimitiveType>(
        &self,
        totals: &[Total],
        fit: impl Fn(i128) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let division = self.extra_places.map(Division::new);
        let value = |total: &Total| match division {
            Some(division) => division.rounded(total.value(), count(total)),
            None => total.value().to_i128(),
        };
        let values =
            totals.iter().map(|total| fit(value(total)?)).collect::<Option<Vec<_>>>().ok_or_else(|| {
                let name = if division.is_some() { "avg" } else { "sum" };
                exec_datafusion_err!(
                    "overflow: the result of {name} does not fit {}",
                    type_name(&self.result)
                )
            })?;
        let nulls: NullBuffer = totals.iter().map(|total| total.count > 0).collect();
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.result.clone())))
    }
}

/// A group without values is NULL, whatever it is divided by.
fn count(total: &Total) -> i256 {
    i256::from_i128(total.count.max(1).into())
}
