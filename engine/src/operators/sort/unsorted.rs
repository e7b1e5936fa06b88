//! The rows that are sorted at once.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::{SortColumn, SortOptions, take};
use datafusion::arrow::datatypes::{DataType, FieldRef, SchemaRef};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr};
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays;
use datafusion::physical_plan::metrics::Time;

use super::order::sorted_order;
use crate::operators::batches::with_columns;
use crate::operators::packed::{Packed, Packer, unpack};

pub(super) struct Unsorted {
    schema: SchemaRef,
    /// The keys that are not columns. Their values follow the columns.
    computed: Vec<Arc<dyn PhysicalExpr>>,
    columns: Vec<Packer>,
    keys: Vec<(usize, DataType, SortOptions)>,
    rows: usize,
    busy: Time,
}

impl Unsorted {
    pub fn new(schema: SchemaRef, order: &LexOrdering, busy: Time) -> Result<Self> {
        let mut columns: Vec<_> =
            schema.fields().iter().map(|field| Packer::new(field.data_type())).collect();
        let (mut computed, mut keys) = (Vec::new(), Vec::new());
        for key in order {
            let kind = key.expr.data_type(&schema)?;
            let position = key.expr.downcast_ref().map(Column::index).unwrap_or_else(|| {
                computed.push(key.expr.clone());
                columns.push(Packer::new(&kind));
                columns.len() - 1
            });
            keys.push((position, kind, key.options));
        }
        Ok(Self { schema, computed, columns, keys, rows: 0, busy })
    }

    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let _timing = self.busy.timer();
        let computed = evaluate_expressions_to_arrays(&self.computed, batch)?;
        self.rows += batch.num_rows();
        let arrays = batch.columns().iter().chain(&computed);
        self.columns.iter_mut().zip(arrays).try_for_each(|(column, array)| column.push(array))
    }

    pub fn sorted(self, batch_rows: usize) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let Self { schema, columns, keys, rows, busy, .. } = self;
        let timing = busy.timer();
        let mut columns = columns.into_iter().map(Packer::finish).collect::<Result<Vec<_>>>()?;
        let key = |(position, kind, options): (usize, DataType, SortOptions)| {
            Ok(SortColumn {
                values: unpack(&kind, &[(&columns[position], 0..rows)])?,
                options: Some(options),
            })
        };
        let order = sorted_order(&keys.into_iter().map(key).collect::<Result<Vec<_>>>()?, rows)?;
        columns.truncate(schema.fields().len());
        // A whole column at a time stays in the processor's cache. Others than numbers might be large.
        let sort = |column: Packed| {
            if let Packed::Plain(_) = column { Ok(column) } else { column.reordered(&order) }
        };
        let columns = columns.into_iter().map(sort).collect::<Result<Vec<_>>>()?;
        drop(timing);
        Ok((0..rows).step_by(batch_rows).map(move |start| {
            let _timing = busy.timer();
            let order = order.slice(start, batch_rows.min(rows - start));
            let array = |(column, field): (&Packed, &FieldRef)| match column {
                Packed::Plain(unsorted) => Ok(take(unsorted, &order, None)?),
                sorted => unpack(field.data_type(), &[(sorted, start..start + order.len())]),
            };
            let arrays = columns.iter().zip(schema.fields()).map(array);
            with_columns(schema.clone(), arrays.collect::<Result<_>>()?, order.len())
        }))
    }
}
