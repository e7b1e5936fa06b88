//! One module for each source format. Each counts its answer key from the values it writes.

mod customer_changes;
mod customer_xml;
mod finwire;
mod hr;
mod market;
mod prospects;
mod reference;
mod shared;
mod trades;
mod watches;

use crate::Error;
use crate::calendar::Batch;
use crate::model::World;
use crate::model::prospects::Prospects;
use crate::model::watches::Watches;
use crate::output::Output;

pub(crate) fn write_all<'w>(world: &'w World, out: &mut Output<'w, '_>) -> Result<(), Error> {
    let mut prospects = Prospects::new(world);
    let mut watches = Watches::new(world);
    let mut change_log = customer_changes::ChangeLog::after_history(world);
    let mut price_rows = 0;
    for batch in world.batches() {
        if batch.is_update() {
            change_log.write(world, batch, out)?;
        } else {
            reference::write(out)?;
            hr::write(world, out)?;
            customer_xml::write(world, out)?;
            finwire::write(world, out)?;
        }
        prospects::write(world, batch, &mut prospects, out)?;
        market::write(world, batch, &mut price_rows, out)?;
        trades::write(world, batch, out)?;
        watches::write(world, batch, &mut watches, out)?;
    }
    Ok(())
}

/// The rows of the whole set, to about a percent.
pub(crate) fn expected_rows(world: &World) -> u64 {
    let sizes = &world.sizes;
    let watches = u64::from(sizes.watches_per_round);
    let history = reference::rows()
        + u64::from(sizes.employees + sizes.actions_in(Batch::HISTORY))
        + world.filings.record_count() as u64
        + u64::from(sizes.watch_rounds) * watches;
    let rows = |batch: Batch| {
        let prices: usize = market::days(batch).map(|day| world.filings.market(day).len()).sum();
        let own = if batch.is_update() { u64::from(sizes.round_size()) + watches } else { history };
        own + u64::from(sizes.prospects) + prices as u64 + trades::expected_rows(world, batch)
    };
    world.batches().map(rows).sum()
}
