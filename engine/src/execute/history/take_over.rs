//! The first `APPLY` into a table whose versions other code has written.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::{Expr, lit};

use crate::bind::{Load, end_of_time};
use crate::common::{OnFailure, Result, cast};
use crate::execute::context::Context;
use crate::execute::plans::{collect, column, scan, start};

/// Makes surrogate keys go on from those that its versions have, and looks at how they mark an open end.
pub(super) async fn take_over(load: &mut Load, context: &Context) -> Result<()> {
    let Some([key, _, valid_to, is_current]) = load.bookkeeping.filter(|_| load.takes_over()) else {
        return Ok(());
    };
    if let Some(end) = end_of_time(&load.table.columns[valid_to].data_type) {
        let is_other = column(is_current).and(column(valid_to).eq(lit(end.clone())).is_not_true());
        let others =
            start(context, scan(context, &load.table, None)?.filter(is_other)?).await?.count().await?;
        load.mends_open_ends = others > 0;
        if load.mends_open_ends {
            context.notice(format!(
                "{others} current rows of table {} get the valid_to {end}, as new ones do",
                load.table.name
            ));
        }
    }
    let highest = scan(context, &load.table, None)?.aggregate(Vec::<Expr>::new(), [max(column(key))])?;
    let highest = cast(collect(context, highest).await?.column(0), &DataType::Int64, OnFailure::Error)?;
    if let (ScalarValue::Int64(Some(highest)), Some(history)) =
        (ScalarValue::try_from_array(&highest, 0)?, &mut Arc::make_mut(&mut load.table).history)
    {
        history.next_key = history.next_key.max(highest.saturating_add(1));
    }
    Ok(())
}
