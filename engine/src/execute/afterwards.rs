//! Running the queries of a write's rows: its table's `CHECK`s, and `RETURNING`.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::logical_expr::LogicalPlanBuilder;

use super::context::Context;
use super::keys::describe_row;
use super::plans::collect;
use crate::bind::Afterwards;
use crate::catalog::Table;
use crate::common::{Error, Result};
use crate::storage::TableSource;

/// Gives the rows of `RETURNING`. They are computed whole, so that an error in them leaves the table as it was.
pub(super) async fn examine(
    context: &Context,
    afterwards: Afterwards,
    table: &Table,
    changed: impl Fn() -> TableSource,
) -> Result<Option<RecordBatch>> {
    afterwards.rows.iter().for_each(|rows| rows.fill(changed()));
    for (check, plan) in afterwards.checks {
        let broken = collect(context, LogicalPlanBuilder::from(plan)).await?;
        if broken.num_rows() > 0 {
            let row = describe_row(table, &Vec::from_iter(0..table.columns.len()), broken.columns(), 0)?;
            return Err(Error::constraint(format!(
                "a row of {} would break CHECK ({check}): {row}",
                table.name
            )));
        }
    }
    let Some(output) = afterwards.returning else { return Ok(None) };
    let rows = collect(context, LogicalPlanBuilder::from(*output.plan)).await?;
    let fields = rows
        .schema_ref()
        .fields()
        .iter()
        .zip(output.names)
        .map(|(field, name)| field.as_ref().clone().with_name(name));
    Ok(Some(RecordBatch::try_new(
        Arc::new(Schema::new(fields.collect::<Vec<_>>())),
        rows.columns().to_vec(),
    )?))
}
