//! `WatchHistory.txt`

use crate::Error;
use crate::answer_key::Attribute::{WH_ACTIVE, WH_RECORDS};
use crate::calendar::Batch;
use crate::model::World;
use crate::model::watches::Watches;
use crate::output::{Output, Part, Source};
use crate::random::Stream;

pub(super) fn write<'w>(
    world: &'w World,
    batch: Batch,
    watches: &mut Watches<'w>,
    out: &mut Output<'w, '_>,
) -> Result<(), Error> {
    out.open(batch, [Source::new("WatchHistory.txt", &[("FactWatches", &[WH_ACTIVE, WH_RECORDS])])]);
    let earlier_rows = watches.rows();
    let (timeline, rows) = watches.plan(batch);
    out.planned(rows, move |Part { text, tally }, row, watch| {
        let sequence = earlier_rows + row;
        let time = timeline.moment(row, world.seed.rng(Stream::Watch, sequence).bits());
        tally.count_if(WH_ACTIVE, !watch.is_canceled);
        if batch.is_update() {
            text.change(true, sequence);
        }
        text.int(watch.customer).bar().symbol(watch.security(world)).bar().timestamp(time);
        text.str(if watch.is_canceled { "|CNCL" } else { "|ACTV" }).end_row();
    })
}
