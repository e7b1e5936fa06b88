//! Which snapshots a load has: one for each value of its `AS OF`.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::bool_or;

use super::intake::Intake;
use crate::bind::{Load, numbered};
use crate::common::{Error, Result, cast_exactly};
use crate::execute::context::Context;
use crate::execute::plans::{collect, column, is_seen, scan};

/// Each key is followed through every date, so the times of events, given by mistake, would take their square.
const MAX_SNAPSHOTS: usize = 20_000;

/// In order, each with whether it must spare the keys that it lacks.
pub(super) async fn snapshot_dates(
    context: &Context,
    load: &Load,
    intake: &Intake,
) -> Result<Vec<(ScalarValue, bool)>> {
    let dates = match &load.date {
        Some(date) => {
            vec![ScalarValue::try_from_array(&cast_exactly(&date.to_array()?, &load.time_type())?, 0)?]
        }
        None => dates_of_rows(context, load, intake).await?,
    };
    let spares_all = intake.blind.iter().any(ScalarValue::is_null);
    Ok(dates.into_iter().map(|date| (date.clone(), spares_all || intake.blind.contains(&date))).collect())
}

async fn dates_of_rows(context: &Context, load: &Load, intake: &Intake) -> Result<Vec<ScalarValue>> {
    let staged = &intake.staged.table;
    let rows =
        scan(context, staged, None)?.project(numbered([column(load.values.len()), is_seen(staged)]))?;
    let groups = rows.aggregate([column(0)], [bool_or(column(1))])?.sort_by([column(0)])?;
    let found = collect(context, groups.limit(0, Some(MAX_SNAPSHOTS + 1))?).await?;
    if found.num_rows() > MAX_SNAPSHOTS {
        return Err(Error::data(format!(
            "AS OF has more than {MAX_SNAPSHOTS} values, and each is a whole snapshot; for rows with times of their own, use APPLY CHANGES"
        )));
    }
    let date = |(row, has_good_row)| match ScalarValue::try_from_array(found.column(0), row)? {
        date if date.is_null() => Err(Error::data("AS OF is NULL for some of the source's rows")),
        date if has_good_row != Some(true) => {
            Err(Error::data(format!("every row of the snapshot of {} would be rejected", shown(&date))))
        }
        date => Ok(date),
    };
    found.column(1).as_boolean().iter().enumerate().map(date).collect()
}

pub(super) fn shown(date: &ScalarValue) -> String {
    date.to_array().ok().and_then(|array| array_value_to_string(&array, 0).ok()).unwrap_or_default()
}
