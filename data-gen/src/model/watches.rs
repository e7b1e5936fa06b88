//! Who starts and stops watching which security.
//!
//! Each customer works through a private shuffle of the securities, and cancels the oldest watch first. So
//! two counters per customer ensure that a pair is placed once ever and canceled at most once.

use super::World;
use crate::calendar::{Batch, Day, TRADING_START, Timeline};
use crate::random::{Rng, Stream};

pub(crate) struct Watch {
    pub customer: u32,
    /// The position in the customer's shuffle.
    turn: u32,
    pub is_canceled: bool,
}

impl Watch {
    /// The security may be inactive, as in official data.
    pub fn security(&self, world: &World) -> u32 {
        world
            .seed
            .permutation(Stream::WatchOrder, self.customer, world.sizes.watchable_securities)
            .get(self.turn)
    }
}

#[derive(Clone, Copy, Default)]
struct Watcher {
    placed: u32,
    /// How many of those may be canceled: an update cancels only watches of earlier batches.
    cancelable: u32,
    canceled: u32,
}

pub(crate) struct Watches<'w> {
    world: &'w World,
    rng: Rng,
    watchers: Vec<Watcher>,
    rows: u64,
    cancellations_due: u32,
}

impl<'w> Watches<'w> {
    pub fn new(world: &'w World) -> Self {
        let rng = world.seed.rng(Stream::WatchPlan, 0_u32);
        Self { world, rng, watchers: Vec::new(), rows: 0, cancellations_due: 0 }
    }

    /// The rows of all batches planned so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The times and rows of the next batch.
    pub fn plan(&mut self, batch: Batch) -> (Timeline, impl Iterator<Item = Watch>) {
        let world = self.world;
        let customers = world.sizes.customers_in(batch);
        self.watchers.resize(customers as usize, Watcher::default());
        for watcher in &mut self.watchers {
            watcher.cancelable = watcher.placed;
        }
        let (first_day, rounds) =
            if batch.is_update() { (batch.day(), 1) } else { (TRADING_START, world.sizes.watch_rounds) };
        let rows = u64::from(rounds) * u64::from(world.sizes.watches_per_round);
        let timeline = Timeline::new(first_day, batch.day(), rows);

        let mut in_use = (Day(0), customers);
        let watches = (0..rows).filter_map(move |row| {
            let day = timeline.moment(row, 0).day();
            // An update can name a customer that the same batch inserts.
            if day != in_use.0 && !batch.is_update() {
                in_use = (day, world.ids_in_use(day));
            }
            self.next(in_use.1, batch)
        });
        (timeline, watches)
    }

    /// A row for one of the first `customers`, who may be inactive. `Sizes` leaves them pairs to spare.
    fn next(&mut self, customers: u32, batch: Batch) -> Option<Watch> {
        let Self { world, rng, watchers, rows, cancellations_due } = self;
        let per_round = world.sizes.watches_per_round;
        let left_in_round = per_round - (*rows % u64::from(per_round)) as u32;
        if left_in_round == per_round && *rows > 0 {
            *cancellations_due = per_round / 5;
        }
        *rows += 1;

        if rng.below(left_in_round) < *cancellations_due {
            *cancellations_due -= 1;
            let customer = rng.find(customers, |c| watchers[c].canceled < watchers[c].cancelable)?;
            let watcher = &mut watchers[customer as usize];
            watcher.canceled += 1;
            return Some(Watch { customer, turn: watcher.canceled - 1, is_canceled: true });
        }
        let customer = rng.find(customers, |c| watchers[c].placed < world.sizes.watchable_securities)?;
        let watcher = &mut watchers[customer as usize];
        watcher.placed += 1;
        watcher.cancelable += u32::from(!batch.is_update());
        Some(Watch { customer, turn: watcher.placed - 1, is_canceled: false })
    }
}
