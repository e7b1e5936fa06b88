//! `MAX DELETE` and `MAX CHANGE`. Each snapshot of a load is held to them by itself.

use datafusion::arrow::util::display::array_value_to_string;

use super::calendar::Calendar;
use super::counts::{Counts, SnapshotCounts};
use crate::bind::Load;
use crate::common::{Error, Result};
use crate::execute::context::Context;
use crate::execute::plans::{column, scan, start};
use crate::syntax::Cap;

/// The refusals.
pub(super) async fn check_caps(
    context: &Context,
    load: &Load,
    calendar: Option<&Calendar>,
    counts: &Counts,
    source_rows: u64,
) -> Result<Vec<Error>> {
    if let Some(calendar) = calendar.filter(|it| it.days.iter().filter(|day| day.own.is_some()).count() > 1) {
        let mut refusals = Vec::new();
        for (position, day) in counts.snapshots.iter().enumerate() {
            let subject = format!("the snapshot of {}", array_value_to_string(&calendar.dates, position)?);
            refusals.extend(check_deletes(load.max_delete, &subject, day, day.standing));
            refusals.extend(check_changes(load.max_change, &subject, day.changed, day.live));
        }
        return Ok(refusals);
    }
    let only = counts.snapshots.first().cloned().unwrap_or_default();
    // A source row that was never folded is equal to one that stands.
    let standing = only.standing + source_rows - counts.incoming;
    let keys = if load.max_change.is_some() { live_keys(context, load).await? } else { 0 };
    let changes =
        check_changes(load.max_change, "the load", counts.changed_keys.saturating_sub(only.absent), keys);
    Ok(check_deletes(load.max_delete, "the snapshot", &only, standing).into_iter().chain(changes).collect())
}

fn check_deletes(cap: Option<Cap>, subject: &str, counts: &SnapshotCounts, standing: u64) -> Option<Error> {
    let SnapshotCounts { absent, first_absent, .. } = counts;
    let cap = cap.filter(|cap| cap.is_exceeded(*absent, standing))?;
    Some(Error::data(format!(
        "{subject} would delete {absent} of {standing} rows, which is more than MAX DELETE {cap}; the first has {first_absent}"
    )))
}

fn check_changes(cap: Option<Cap>, subject: &str, changed: u64, keys: u64) -> Option<Error> {
    let cap = cap.filter(|cap| cap.is_exceeded(changed, keys))?;
    Some(Error::data(format!(
        "{subject} would change {changed} of {keys} keys, which is more than MAX CHANGE {cap}"
    )))
}

async fn live_keys(context: &Context, load: &Load) -> Result<u64> {
    let Some([.., is_current]) = load.bookkeeping else { return Ok(load.table.live_rows()) };
    start(context, scan(context, &load.table, None)?.filter(column(is_current))?).await?.count().await
}
