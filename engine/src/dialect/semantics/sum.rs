//! `sum` that fails if, and only if, its result does not fit, and decimal `avg` that rounds to nearest.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Decimal128Array, PrimitiveArray,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, DurationMicrosecondType, Field, FieldRef, Int64Type, UInt64Type, i256,
};
use datafusion::common::utils::SingleRowListArrayBuilder;
use datafusion::common::{DFSchema, Result, ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, EmitTo, Expr, ExprSchemable, GroupsAccumulator, ReversedUDAF, Signature,
    Volatility,
};

use super::arithmetic::{MAX_DIGITS, rounded_quotient};
use super::total::Total;
use crate::cast::{DURATION, type_name};

/// Replaces a call of the stock `sum` or `avg`, whose argument has been coerced.
pub(super) fn check_aggregate(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    let (function, args) = match expr {
        Expr::AggregateFunction(call) => (&mut call.func, &call.params.args),
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => (function, &call.params.args),
            WindowFunctionDefinition::WindowUDF(_) => return Ok(()),
        },
        _ => return Ok(()),
    };
    let (name @ ("sum" | "avg"), [value]) = (function.name(), &args[..]) else { return Ok(()) };
    let input = value.get_type(schema)?;
    let result = function.return_type(std::slice::from_ref(&input))?;
    let extra_places = match (name, &input, &result) {
        // A narrower decimal's sum has ten digits to spare.
        ("sum", _, DataType::Int64 | DataType::UInt64 | DataType::Decimal128(MAX_DIGITS, _)) => None,
        ("avg", DataType::Decimal128(_, had), DataType::Decimal128(_, has)) => Some(has.abs_diff(*had)),
        (_, DataType::Duration(_), _) if input == DURATION => (name == "avg").then_some(0),
        _ => return Ok(()),
    };
    let signature = Signature::any(1, Volatility::Immutable);
    *function = Arc::new(Exact { outcome: Outcome { result, extra_places }, signature }.into());
    Ok(())
}

/// How a total becomes a result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Outcome {
    result: DataType,
    /// For an average, how many more places it has than the values.
    extra_places: Option<u8>,
}

impl Outcome {
    fn of(&self, totals: &[Total]) -> Result<ArrayRef> {
        match self.result {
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

    fn of_one(&self, total: Total) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.of(&[total])?, 0)
    }

    fn narrow<T: ArrowPrimitiveType>(
        &self,
        totals: &[Total],
        fit: impl Fn(i128) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let factor = self.extra_places.map(|places| i256::from_i128(10_i128.pow(places.into())));
        let value = |total: &Total| match factor {
            Some(factor) => rounded_quotient(
                total.value().checked_mul(factor)?,
                i256::from_i128(total.count.max(1).into()),
            ),
            None => total.value().to_i128(),
        };
        let values =
            totals.iter().map(|total| fit(value(total)?)).collect::<Option<Vec<_>>>().ok_or_else(|| {
                let name = if factor.is_some() { "avg" } else { "sum" };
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

/// Visits the position and value of each row that is not NULL and passes the filter.
fn for_each_value(values: &dyn Array, filter: Option<&BooleanArray>, visit: impl FnMut(usize, i128)) {
    fn run<T: ArrowPrimitiveType<Native: Into<i128>>>(
        values: &dyn Array,
        wanted: Option<NullBuffer>,
        mut visit: impl FnMut(usize, i128),
    ) {
        let values = values.as_primitive::<T>().values();
        match wanted {
            Some(wanted) => wanted.valid_indices().for_each(|row| visit(row, values[row].into())),
            None => values.iter().enumerate().for_each(|(row, &value)| visit(row, value.into())),
        }
    }
    let passing = filter.map(|filter| match filter.nulls() {
        Some(known) => NullBuffer::new(filter.values() & known.inner()),
        None => NullBuffer::new(filter.values().clone()),
    });
    let wanted = NullBuffer::union(values.nulls(), passing.as_ref());
    match values.data_type() {
        DataType::Int64 => run::<Int64Type>(values, wanted, visit),
        DataType::UInt64 => run::<UInt64Type>(values, wanted, visit),
        DataType::Duration(_) => run::<DurationMicrosecondType>(values, wanted, visit),
        _ => run::<Decimal128Type>(values, wanted, visit),
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Exact {
    outcome: Outcome,
    signature: Signature,
}

impl AggregateUDFImpl for Exact {
    /// The optimiser would split a function named `sum` into sums of sums, of which one might not fit.
    fn name(&self) -> &str {
        if self.outcome.extra_places.is_some() { "rounded_avg" } else { "checked_sum" }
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
