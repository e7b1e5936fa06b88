//! Who is on the prospect list, from batch to batch.

use super::World;
use crate::calendar::Batch;
use crate::random::{Rng, Stream};

#[derive(Clone, Copy)]
pub(crate) struct Prospect {
    pub serial: u32,
    /// The customer whose name and first address it has. No customer has two prospects.
    pub customer: Option<u32>,
    pub added: Batch,
    /// The batch that added or last changed it.
    pub revised: Batch,
    /// The audit wants a prospect last changed in each batch, so each update adds one that never changes.
    is_frozen: bool,
}

pub(crate) struct Prospects<'w> {
    world: &'w World,
    rng: Rng,
    list: Vec<Prospect>,
    next_serial: u32,
}

impl<'w> Prospects<'w> {
    pub fn new(world: &'w World) -> Self {
        Self { world, rng: world.seed.rng(Stream::ProspectPlan, 0_u32), list: Vec::new(), next_serial: 0 }
    }

    /// The whole list as of the next batch.
    pub fn plan(&mut self, batch: Batch) -> &[Prospect] {
        let sizes = &self.world.sizes;
        if batch.is_update() {
            self.drop_some();
            self.change_some(batch);
            let first = sizes.customers_in(Batch(batch.0 - 1));
            let matched = (first..sizes.customers_in(batch)).take(sizes.prospect_turnover as usize / 2);
            self.add(batch, sizes.prospect_turnover, matched);
        } else {
            self.add(batch, sizes.prospects, 0..sizes.customers_in(batch));
            self.drop_some();
        }
        &self.list
    }

    fn add(&mut self, batch: Batch, count: u32, mut customers: impl Iterator<Item = u32>) {
        let first = self.next_serial;
        self.next_serial += count;
        self.list.extend((first..self.next_serial).map(|serial| Prospect {
            serial,
            customer: customers.next(),
            added: batch,
            revised: batch,
            is_frozen: serial + 1 == first + count,
        }));
    }

    fn drop_some(&mut self) {
        let mut left = self.list.len() as u32;
        let mut due = self.world.sizes.prospect_turnover;
        self.list.retain(|_| {
            let is_dropped = self.rng.below(left) < due;
            left -= 1;
            due -= u32::from(is_dropped);
            !is_dropped
        });
    }

    fn change_some(&mut self, batch: Batch) {
        for _ in 0..self.world.sizes.prospect_changes {
            let can_change = |row: usize| !self.list[row].is_frozen && self.list[row].revised != batch;
            if let Some(row) = self.rng.find(self.list.len() as u32, can_change) {
                self.list[row as usize].revised = batch;
            }
        }
    }
}
