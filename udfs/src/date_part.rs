//! `year`, `quarter`, `month` and `day`.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Date32Array};
use datafusion::arrow::compute::{DatePart, date_part};
use datafusion::arrow::datatypes::{DataType, Date32Type, Int32Type};
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_DATETIME;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use crate::calendar::Date;
use crate::manual::Manual;
use crate::types::decoded;

macro_rules! manual {
    ($name:literal, $description:literal, $result:literal) => {
        LazyLock::new(|| {
            Documentation::from(Manual {
                section: DOC_SECTION_DATETIME,
                syntax: concat!($name, "(moment)"),
                description: $description,
                arguments: &[("moment", "A date, or a timestamp, which is read in its own time zone.")],
                example: concat!("SELECT ", $name, "(DATE '2024-08-29')"),
                result: $result,
            })
        })
    };
}

static YEAR: LazyLock<Documentation> = manual!("year", "Returns the year.", "2024");
static QUARTER: LazyLock<Documentation> = manual!("quarter", "Returns the quarter, from 1 to 4.", "3");
static MONTH: LazyLock<Documentation> = manual!("month", "Returns the month, from 1 to 12.", "8");
static DAY: LazyLock<Documentation> = manual!("day", "Returns the day of the month, from 1 to 31.", "29");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Year,
    Quarter,
    Month,
    Day,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct PartOfDate {
    part: Part,
    signature: Signature,
}

impl PartOfDate {
    pub fn new(part: Part) -> Self {
        Self { part, signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for PartOfDate {
    fn name(&self) -> &str {
        match self.part {
            Part::Year => "year",
            Part::Quarter => "quarter",
            Part::Month => "month",
            Part::Day => "day",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        let [moment] = take_function_args(self.name(), arg_types)?;
        match decoded(moment) {
            moment @ (DataType::Date32 | DataType::Date64 | DataType::Timestamp(..)) => {
                Ok(vec![moment.clone()])
            }
            text if text.is_string() || text.is_null() => Ok(vec![DataType::Date32]),
            other => plan_err!("{} takes a date or a timestamp, not {other}", self.name()),
        }
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int32)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [moments] = take_function_args(self.name(), ColumnarValue::values_to_arrays(&args.args)?)?;
        let parts = match moments.as_primitive_opt::<Date32Type>() {
            Some(dates) => part_of_dates(dates, self.part),
            None => part_of_moments(&moments, self.part)?,
        };
        Ok(ColumnarValue::Array(parts))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(match self.part {
            Part::Year => &YEAR,
            Part::Quarter => &QUARTER,
            Part::Month => &MONTH,
            Part::Day => &DAY,
        })
    }
}

/// Arrow's kernel makes a date and time of every value; plain arithmetic does far less.
fn part_of_dates(dates: &Date32Array, part: Part) -> ArrayRef {
    let of_day = |days: i32| {
        let date = Date::from_days(days.into());
        match part {
            Part::Year => date.year as i32,
            Part::Quarter => date.month.div_ceil(3) as i32,
            Part::Month => date.month as i32,
            Part::Day => date.day as i32,
        }
    };
    let (first, last) = dates
        .values()
        .iter()
        .fold((i32::MAX, i32::MIN), |(first, last), &day| (first.min(day), last.max(day)));
    // A batch has far more rows than days, as a rule.
    if (last.abs_diff(first) as usize) < dates.len() / 2 {
        let parts: Vec<_> = (first..=last).map(of_day).collect();
        return Arc::new(dates.unary::<_, Int32Type>(|day| parts[day.abs_diff(first) as usize]));
    }
    Arc::new(dates.unary::<_, Int32Type>(of_day))
}

fn part_of_moments(moments: &dyn Array, part: Part) -> Result<ArrayRef> {
    let part = match part {
        Part::Year => DatePart::Year,
        Part::Quarter => DatePart::Quarter,
        Part::Month => DatePart::Month,
        Part::Day => DatePart::Day,
    };
    Ok(date_part(moments, part)?)
}
