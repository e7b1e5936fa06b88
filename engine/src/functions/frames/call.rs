//! What it takes to make an aggregate's accumulator.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{Column, Literal};

#[derive(Debug, Clone)]
pub(crate) struct Call {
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
