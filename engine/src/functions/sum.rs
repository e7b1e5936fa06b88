//! `sum` that fails if, and only if, its result does not fit, and `avg` that divides the exact total.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Decimal128Array};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, EmitTo, Expr, ExprSchemable, GroupsAccumulator, ReversedUDAF, Signature,
    Volatility,
};
use serde::{Deserialize, Serialize};

use super::average::is_average;
use super::outcome::Outcome;
use super::quotients::MAX_DIGITS;
use super::total::{Total, for_each_value};
use crate::common::DURATION;
use crate::common::portable;

/// Replaces a call of `sum` or `avg`, whose argument has been coerced.
pub(crate) fn check_aggregate(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    let (function, args) = match expr {
        Expr::AggregateFunction(call) => (&mut call.func, &call.params.args),
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => (function, &call.params.args),
            WindowFunctionDefinition::WindowUDF(_) => return Ok(()),
        },
        _ => return Ok(()),
    };
    let ([value], true) = (&args[..], function.name() == "sum" || is_average(function)) else {
        return Ok(());
    };
    let input = value.get_type(schema)?;
    let result = function.return_type(std::slice::from_ref(&input))?;
    let places =
        |kind: &DataType| if let DataType::Decimal128(_, places) = kind { i32::from(*places) } else { 0 };
    let is_exact = matches!(input, DataType::Int64 | DataType::UInt64 | DataType::Decimal128(..) | DURATION);
    let extra_places = match (is_average(function), &result) {
        (true, _) if is_exact => Some(places(&result) - places(&input)),
        (true, _) => {
            *function = avg_udaf();
            return Ok(());
        }
        // A narrower decimal's sum has ten digits to spare.
        (false, DataType::Int64 | DataType::UInt64 | DataType::Decimal128(MAX_DIGITS, _) | &DURATION) => None,
        _ => return Ok(()),
    };
    let signature = Signature::any(1, Volatility::Immutable);
    *function = Arc::new(Exact { outcome: Outcome { result, extra_places }, signature }.into());
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Exact {
    outcome: Outcome,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl AggregateUDFImpl for Exact {
    /// The optimiser would split a function named `sum` into sums of sums, of which one might not fit.
    fn name(&self) -> &str {
        if self.outcome.extra_places.is_some() { "exact_avg" } else { "checked_sum" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.outcome.result.clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if !args.is_distinct {
            return Ok(Total::fields(args.name));
        }
        let value = Field::new_list_field(Decimal128Type::DATA_TYPE, true);
        Ok(vec![Arc::new(Field::new_list(format!("{}[values]", args.name), value, true))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let copies = args.is_distinct.then(HashMap::new);
        Ok(Box::new(OneGroup { outcome: self.outcome.clone(), total: Total::default(), copies }))
    }

    fn groups_accumulator_supported(&self, args: AccumulatorArgs) -> bool {
        !args.is_distinct
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups { outcome: self.outcome.clone(), totals: Vec::new() }))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }
}

/// A whole input, or a window's frame.
#[derive(Debug)]
struct OneGroup {
    outcome: Outcome,
    total: Total,
    /// Under `DISTINCT`, how often each value is present.
    copies: Option<HashMap<i128, u64>>,
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        match &mut self.copies {
            None => for_each_value(&values[0], None, |_, value| self.total.add(value)),
            Some(copies) => for_each_value(&values[0], None, |_, value| {
                if *copies.entry(value).and_modify(|count| *count += 1).or_insert(1) == 1 {
                    self.total.add(value);
                }
            }),
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for_each_value(&values[0], None, |_, value| {
            match self.copies.as_mut().and_then(|copies| copies.get_mut(&value)) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    self.copies.as_mut().map(|copies| copies.remove(&value));
                    self.total.remove(value);
                }
            }
        });
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let Some(copies) = &self.copies else {
            let columns = Total::to_columns(&[self.total]);
            return columns.iter().map(|column| ScalarValue::try_from_array(column, 0)).collect();
        };
        let values = Arc::new(Decimal128Array::from_iter_values(copies.keys().copied()));
        Ok(vec![SingleRowListArrayBuilder::new(values).build_list_scalar()])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        if self.copies.is_some() {
            return states[0]
                .as_list::<i32>()
                .iter()
                .flatten()
                .try_for_each(|list| self.update_batch(&[list]));
        }
        Total::from_columns(states).for_each(|total| self.total.merge(total));
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.outcome.of_one(self.total)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.copies.as_ref().map_or(0, HashMap::capacity) * size_of::<(i128, u64)>()
    }
}

struct Groups {
    outcome: Outcome,
    totals: Vec<Total>,
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.totals.resize(group_count, Total::default());
        for_each_value(&values[0], filter, |row, value| self.totals[groups[row]].add(value));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.totals.resize(group_count, Total::default());
        Total::from_columns(states).zip(groups).for_each(|(total, &group)| self.totals[group].merge(total));
        Ok(())
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(Total::to_columns(&emit_to.take_needed(&mut self.totals)))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let mut totals = vec![Total::default(); values[0].len()];
        for_each_value(&values[0], filter, |row, value| totals[row].add(value));
        Ok(Total::to_columns(&totals))
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.outcome.of(&emit_to.take_needed(&mut self.totals))
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<Total>()
    }
}
