//! `max_by` and `min_by`.
//!
//! The aggregate form is [`accumulator`]. The window form breaks ties differently, and no accumulator can drop
//! rows from a sliding frame cheaply, so [`rule`] hands those calls to [`window`].

mod accumulator;
mod edge;
mod encoded;
mod extreme;
mod frame;
mod leaders;
mod range_offset;
mod rule;
mod window;

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::common::utils::take_function_args;
use datafusion::logical_expr::aggregate_doc_sections::DOC_SECTION_GENERAL;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, Documentation, GroupsAccumulator, Signature, Volatility,
};

use crate::manual::Manual;
use crate::types::decoded;
use accumulator::{ManyGroups, OneGroup};
pub(crate) use extreme::Extreme;
pub(crate) use rule::PlanExtremes;
pub use window::{Sliding, window_frames};

macro_rules! manual {
    ($name:literal, $extreme:literal, $result:literal) => {
        LazyLock::new(|| {
            Documentation::from(Manual {
                section: DOC_SECTION_GENERAL,
                syntax: concat!($name, "(x, y) [OVER ([PARTITION BY ...] ORDER BY ... [frame])]"),
                description: concat!(
                    "Returns `x` from the row with the ",
                    $extreme,
                    " `y`. Rows whose `y` is NULL are skipped, and with none left the result is NULL. Among \
                    tied rows the aggregate takes the ",
                    $extreme,
                    " `x`, with NULL lowest. The window form takes the earliest row of the frame instead, \
                    so it needs `ORDER BY`; it accepts any `ROWS`, `RANGE` or `GROUPS` frame."
                ),
                arguments: &[("x", "The value to return, even if NULL."), ("y", "The value to rank by.")],
                example: concat!(
                    "SELECT ",
                    $name,
                    "(city, degrees) FROM (VALUES ('Oslo', 4), ('Lima', 19)) AS t (city, degrees)"
                ),
                result: $result,
            })
        })
    };
}

static MAX_BY: LazyLock<Documentation> = manual!("max_by", "largest", "Lima");
static MIN_BY: LazyLock<Documentation> = manual!("min_by", "smallest", "Oslo");

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ExtremeBy {
    extreme: Extreme,
    signature: Signature,
}

impl ExtremeBy {
    pub fn new(extreme: Extreme) -> Self {
        Self { extreme, signature: Signature::user_defined(Volatility::Immutable) }
    }

    fn many_groups(&self, args: &AccumulatorArgs) -> Result<ManyGroups> {
        let [x, y] = take_function_args(self.name(), args.expr_fields)?;
        ManyGroups::new(self.extreme, x.data_type(), y.data_type())
    }
}

impl AggregateUDFImpl for ExtremeBy {
    fn name(&self) -> &str {
        self.extreme.function_name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        let [x, y] = take_function_args(self.name(), arg_types)?;
        Ok(vec![decoded(x).clone(), decoded(y).clone()])
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        let [x, _] = take_function_args(self.name(), arg_types)?;
        Ok(x.clone())
    }

    /// A partial result is the winning `(x, y)`, so merging is the same as reading input.
    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field = |(input, part): (&FieldRef, &str)| {
            Arc::new(Field::new(format_state_name(args.name, part), input.data_type().clone(), true))
        };
        Ok(args.input_fields.iter().zip(["x", "y"]).map(field).collect())
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(OneGroup::new(self.many_groups(&args)?)))
    }

    fn groups_accumulator_supported(&self, _args: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.many_groups(&args)?))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(match self.extreme {
            Extreme::Max => &MAX_BY,
            Extreme::Min => &MIN_BY,
        })
    }
}
