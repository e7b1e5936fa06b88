//! One module for each source format. Each counts its answer key from the values it writes.

mod customer_changes;
mod customer_xml;
mod finwire;
mod hr;
mod market;
mod prospects;
mod reference;
mod trades;
mod watches;

use crate::Error;
use crate::answer_key::Attribute::{self, *};
use crate::answer_key::Tally;
use crate::calendar::{Batch, Day};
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

const ACCOUNT_KEY: (&str, &[Attribute]) = ("DimAccount", &[CA_ADDACCT, CA_CLOSEACCT, CA_UPDACCT, CA_ID_HIST]);
const CUSTOMER_KEY: (&str, &[Attribute]) =
    ("DimCustomer", &[C_NEW, C_UPDCUST, C_ID_HIST, C_INACT, C_DOB_TO, C_DOB_TY, C_TIER_INV]);

/// Counts the alerts that a loader must raise for a whole customer record.
fn count_customer_flaws(tally: &mut Tally, batch: Batch, birth: Day, tier: Option<u8>) {
    tally.count_if(C_DOB_TO, birth < batch.day().century_earlier());
    tally.count_if(C_DOB_TY, birth > batch.day());
    tally.count_if(C_TIER_INV, !matches!(tier, Some(1..=3)));
}

fn status(is_active: bool) -> &'static str {
    if is_active { "ACTV" } else { "INAC" }
}
