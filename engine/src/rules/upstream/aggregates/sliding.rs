//! An aggregate over a sliding frame that never takes a value back.
//!
//! The frame is a queue made of two stacks. New rows go into one running aggregate. When the oldest row is among those,
//! they all move to the other stack, which keeps for each row the aggregate of that row and all after it.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, Literal};

#[derive(Debug)]
pub(super) struct Sliding {
    call: Call,
    /// The last is for the oldest row.
    older_states: Vec<Vec<ScalarValue>>,
    newer_rows: Vec<Vec<ArrayRef>>,
    newer: Box<dyn Accumulator>,
}

/// What it takes to make an accumulator.
#[derive(Debug, Clone)]
pub(super) struct Call {
    is_distinct: bool,
    ignores_nulls: bool,
    function: Arc<AggregateUDF>,
    return_field: FieldRef,
    schema: Schema,
    exprs: Vec<Arc<dyn PhysicalExpr>>,
    expr_fields: Vec<FieldRef>,
}

impl Call {
    pub fn new(function: Arc<AggregateUDF>, args: AccumulatorArgs) -> Self {
        Self {
            is_distinct: args.is_distinct,
            ignores_nulls: args.ignore_nulls,
            function,
            return_field: args.return_field,
            schema: args.schema.clone(),
            exprs: args.exprs.to_vec(),
            expr_fields: args.expr_fields.to_vec(),
        }
    }

    /// For a caller that has the arguments, and not the schema that they refer to.
    pub fn over(
        function: Arc<AggregateUDF>,
        (arguments, fields): (&[Arc<dyn PhysicalExpr>], &[FieldRef]),
        result: &DataType,
        is_distinct: bool,
        ignores_nulls: bool,
    ) -> Self {
        let by_position =
            |(position, argument): (usize, &Arc<dyn PhysicalExpr>)| match argument.is::<Literal>() {
                true => argument.clone(),
                false => Arc::new(Column::new(fields[position].name(), position)),
            };
        Self {
            is_distinct,
            ignores_nulls,
            return_field: Arc::new(Field::new(function.name(), result.clone(), true)),
            function,
            schema: Schema::new(fields),
            exprs: arguments.iter().enumerate().map(by_position).collect(),
            expr_fields: fields.to_vec(),
        }
    }

    pub fn start(&self) -> Result<Box<dyn Accumulator>> {
        self.function.accumulator(AccumulatorArgs {
            return_field: self.return_field.clone(),
            schema: &self.schema,
            ignore_nulls: self.ignores_nulls,
            order_bys: &[],
            is_reversed: false,
            name: self.function.name(),
            is_distinct: self.is_distinct,
            exprs: &self.exprs,
            expr_fields: &self.expr_fields,
        })
    }
}

impl Sliding {
    pub fn new(call: Call) -> Result<Self> {
        Ok(Self { newer: call.start()?, call, older_states: Vec::new(), newer_rows: Vec::new() })
    }

    fn move_to_older(&mut self) -> Result<()> {
        let mut later = self.call.start()?;
        for columns in self.newer_rows.drain(..).rev() {
            for row in (0..columns[0].len()).rev() {
                later.update_batch(&columns.iter().map(|column| column.slice(row, 1)).collect::<Vec<_>>())?;
                self.older_states.push(later.state()?);
            }
        }
        self.newer = self.call.start()?;
        Ok(())
    }

    fn whole_frame(&mut self) -> Result<Box<dyn Accumulator>> {
        let mut whole = self.call.start()?;
        for state in self.older_states.last().into_iter().chain([&self.newer.state()?]) {
            whole.merge_batch(&state.iter().map(ScalarValue::to_array).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(whole)
    }
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.newer_rows.push(values.to_vec());
        self.newer.update_batch(values)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if self.older_states.is_empty() {
                self.move_to_older()?;
            }
            self.older_states.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.whole_frame()?.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.whole_frame()?.state()
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        datafusion::common::internal_err!("the frames of a window are never merged")
    }

    fn size(&self) -> usize {
        self.newer.size() + self.older_states.iter().map(ScalarValue::size_of_vec).sum::<usize>()
    }
}
