//! The aggregate `mode`.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Int64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Signature, Volatility,
};

use crate::functions::order_keys::unify_floats;

pub(crate) fn mode() -> Arc<AggregateUDF> {
    let description = "The most frequent value, and of several the least. NULLs do not count. Also `mode() WITHIN GROUP (ORDER BY x)`.";
    let manual = Documentation::builder(Default::default(), description, "mode(x)").build();
    Arc::new(Mode { manual, signature: Signature::any(1, Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Mode {
    manual: Documentation,
    signature: Signature,
}

impl AggregateUDFImpl for Mode {
    fn name(&self) -> &str {
        "mode"
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.manual)
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let list = |part: &str, kind| {
            Field::new(format!("{}[{part}]", args.name), DataType::new_list(kind, true), true).into()
        };
        Ok(vec![list("values", args.return_type().clone()), list("counts", DataType::Int64)])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Counts {
            kind: args.return_type().clone(),
            is_distinct: args.is_distinct,
            counts: HashMap::new(),
            bytes: 0,
        }))
    }
}

#[derive(Debug)]
struct Counts {
    kind: DataType,
    is_distinct: bool,
    counts: HashMap<ScalarValue, i64>,
    bytes: usize,
}

impl Counts {
    fn add(&mut self, values: &ArrayRef, count: impl Fn(usize) -> i64) -> Result<()> {
        let values = unify_floats(values)?;
        for row in 0..values.len() {
            let value = ScalarValue::try_from_array(&values, row)?;
            if !value.is_null() {
                let entry = self.counts.entry(value.compacted());
                *entry.or_insert_with_key(|value| {
                    self.bytes += 2 * value.size();
                    0
                }) += count(row);
            }
        }
        Ok(())
    }
}

impl Accumulator for Counts {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], |_| 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let mut pairs =
            states[0].as_list::<i32>().iter().flatten().zip(states[1].as_list::<i32>().iter().flatten());
        pairs.try_for_each(|(values, counts)| {
            self.add(&values, |row| counts.as_primitive::<Int64Type>().value(row))
        })
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let (values, counts): (Vec<_>, Vec<_>) =
            self.counts.iter().map(|(value, &count)| (value.clone(), count.into())).unzip();
        let list =
            |values: &[ScalarValue], kind| ScalarValue::List(ScalarValue::new_list_nullable(values, kind));
        Ok(vec![list(&values, &self.kind), list(&counts, &DataType::Int64)])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let most = if self.is_distinct { None } else { self.counts.values().max() };
        let frequent = self
            .counts
            .iter()
            .filter(|(_, count)| most.is_none_or(|most| most == *count))
            .map(|(value, _)| value);
        let least = frequent.reduce(|least, value| if value < least { value } else { least });
        least.cloned().map_or_else(|| ScalarValue::try_from(&self.kind), Ok)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}
