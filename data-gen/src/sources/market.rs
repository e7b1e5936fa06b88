//! `DailyMarket.txt`

use crate::Error;
use crate::answer_key::Attribute::DM_RECORDS;
use crate::calendar::{Batch, Day, PRICES_START};
use crate::model::World;
use crate::output::{Output, Source};
use crate::random::Stream;

/// Prices arrive a day late.
pub(super) fn days(batch: Batch) -> impl Iterator<Item = Day> {
    let last = batch.day().minus(1);
    if batch.is_update() { last } else { PRICES_START }.through(last)
}

/// `rows` counts the prices of all batches so far.
pub(super) fn write<'w>(
    world: &'w World,
    batch: Batch,
    rows: &mut u64,
    out: &mut Output<'w, '_>,
) -> Result<(), Error> {
    out.open(batch, [Source::new("DailyMarket.txt", &[("FactMarketHistory", &[DM_RECORDS])])]);
    for day in days(batch) {
        let securities = world.filings.market(day);
        let first = *rows;
        *rows += securities.len() as u64;
        out.numbered(first..*rows, move |[part, ..], row| {
            // No price follows from the day before, so a 52-week high can be anywhere in its window.
            let rng = &mut world.seed.rng(Stream::Price, row);
            let close = rng.int(50..=100_000);
            let high = close + rng.int(0..=close / 2);
            let low = close - rng.int(0..=close / 2);
            let text = &mut part.text;
            if batch.is_update() {
                text.change(true, row + 1);
            }
            text.date(day).bar().symbol(securities[(row - first) as usize]).bar();
            text.cents(close)
                .bar()
                .cents(high)
                .bar()
                .cents(low)
                .bar()
                .int(rng.int(1..=1_000_000_000))
                .end_row();
        })?;
    }
    Ok(())
}
