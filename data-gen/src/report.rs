//! The small files that describe a set and its batches.

use crate::answer_key::HEADER;
use crate::model::World;
use crate::output::Staging;
use crate::text::Text;
use crate::{Error, Scale, Summary};

pub(crate) fn write(
    staging: &Staging,
    scale: Scale,
    seed: u64,
    world: &World,
    summary: &Summary,
) -> Result<(), Error> {
    for batch in world.batches() {
        let mut date = Text::default();
        date.date(batch.day()).end_row();
        staging.write(format!("{batch}/BatchDate.txt"), date.bytes())?;

        let mut key = Text::default();
        key.str(HEADER).end_row();
        for (attribute, day) in [("FirstDay", batch.first_day()), ("LastDay", batch.day())] {
            key.str("Batch,").int(batch.0).comma().date(day).comma().str(attribute).str(",,").end_row();
        }
        staging.write(format!("{batch}_audit.csv"), key.bytes())?;
    }
    staging.write("Generator_audit.csv", settings(scale, world).bytes())?;
    staging.write("digen_report.txt", row_counts(scale, seed, summary).as_bytes())
}

fn settings(scale: Scale, world: &World) -> Text {
    let sizes = &world.sizes;
    let mut text = Text::default();
    text.str(HEADER).end_row();
    for (attribute, value) in [
        ("SF", scale.thousandths()),
        ("CMHistoricalSize", sizes.opening_customers),
        ("CMUpdateLastID", sizes.customer_rounds),
        ("FWCMPsPerQuarter", sizes.companies.per_quarter),
        ("FWSECsPerQuarter", sizes.securities.per_quarter),
        ("TSTradesPerDay", sizes.trades_per_day),
    ] {
        text.str("Generator,1,,").str(attribute).str(",,").int(value).str(".0").end_row();
    }
    text
}

/// Has no clock time and no thread count, so that it too is the same on every run.
fn row_counts(scale: Scale, seed: u64, summary: &Summary) -> String {
    const TOTAL: &str = "AuditTotalRecordsSummaryWriter - TotalRecords";
    let batches: String = (1..)
        .zip(&summary.rows_per_batch)
        .map(|(batch, rows)| format!("{TOTAL} for Batch{batch}: {rows}\n"))
        .collect();
    format!(
        "Data Generation Report (derived from TPC-DI)\n\
         ============================================\n\n\
         Generator: {} {}\nScale Factor: {scale}\nSeed: {seed}\n{batches}{TOTAL} all Batches: {}\n",
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_VERSION"),
        summary.rows()
    )
}
