//! The values of a `PIVOT` that does not list them. They name its columns, so a query must find them first.

use datafusion::common::ScalarValue;
use datafusion::physical_plan::collect;
use datafusion::sql::sqlparser::ast::{Expr, ExprWithAlias, PivotValueSource, TableFactor, Value};

use super::resolver::Resolver;
use crate::bind::{Binder, MAX_PIVOTED};
use crate::common::{Result, unless_interrupted};
use crate::syntax::exceeded;

impl Resolver<'_> {
    pub fn pivot(&mut self, item: &mut TableFactor) -> Result<()> {
        let TableFactor::Pivot { table, value_column, value_source, .. } = item else { return Ok(()) };
        self.table(table, None)?;
        let ([column], PivotValueSource::Any(_)) = (&value_column[..], &*value_source) else { return Ok(()) };
        let binder =
            Binder { inputs: &self.found.inputs, defined: Default::default(), ..self.binder.clone() };
        let in_sight: Vec<_> = self.definitions.iter().flat_map(|definition| &definition.copies).collect();
        let session = binder.session;
        let plan = binder.pivot_values(&in_sight, table, column)?;
        let run =
            async { Ok(collect(session.create_physical_plan(&plan).await?, session.task_ctx()).await?) };
        let batches = tokio::task::block_in_place(|| {
            tokio::runtime::Handle::current().block_on(unless_interrupted(run))
        })?;
        let mut values = Vec::new();
        for batch in batches {
            for row in 0..batch.num_rows() {
                let text = ScalarValue::try_from_array(batch.column(0), row)?.to_string();
                values
                    .push(ExprWithAlias { expr: Expr::value(Value::SingleQuotedString(text)), alias: None });
            }
        }
        if values.len() > MAX_PIVOTED {
            return Err(exceeded("values in a PIVOT", MAX_PIVOTED));
        }
        *value_source = PivotValueSource::List(values);
        Ok(())
    }
}
