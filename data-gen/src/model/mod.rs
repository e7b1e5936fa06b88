//! What happens at the brokerage, apart from how any file spells it.
//!
//! Most facts are functions of the seed and a number. The few that depend on what came before (customer
//! actions, filings, watches, the prospect list) are decided in order on one thread, as small integers.

pub(crate) mod account;
pub(crate) mod action_kind;
pub(crate) mod actions;
pub(crate) mod address;
pub(crate) mod customer;
pub(crate) mod filings;
pub(crate) mod prospects;
pub(crate) mod sizes;
pub(crate) mod trade;
pub(crate) mod watches;
pub(crate) mod words;

use actions::Actions;
use filings::Filings;
use sizes::Sizes;

use crate::Scale;
use crate::calendar::{Batch, Day, TRADING_DAYS, TRADING_START};
use crate::random::{Seed, Stream};

pub(crate) const BROKER_JOB_CODE: u32 = 314;

/// The facts that several files share.
pub(crate) struct World {
    pub seed: Seed,
    pub sizes: Sizes,
    pub actions: Actions,
    pub filings: Filings,
    /// Employee IDs; never empty.
    pub brokers: Vec<u32>,
    last_batch: Batch,
}

impl World {
    pub fn new(scale: Scale, seed: u64, last_batch: Batch) -> Self {
        let seed = Seed::new(seed);
        let sizes = Sizes::new(scale);
        let is_broker = |&employee: &u32| job_code(seed, &sizes, employee) == Some(BROKER_JOB_CODE);
        Self {
            seed,
            actions: Actions::plan(seed, &sizes, last_batch),
            filings: Filings::plan(seed, &sizes),
            brokers: (0..sizes.employees).filter(is_broker).collect(),
            sizes,
            last_batch,
        }
    }

    pub fn batches(&self) -> impl Iterator<Item = Batch> + use<> {
        (1..=self.last_batch.0).map(Batch)
    }

    /// Trades and watches of `day` use the IDs below this. The bound rises steadily through the history, so
    /// low IDs are the busiest. Each such ID is a customer, and so an account, made before that day.
    pub fn ids_in_use(&self, day: Day) -> u32 {
        let days = u64::from(day.since(TRADING_START) + 1);
        let steady = u64::from(self.sizes.customers_in(Batch::HISTORY)) * days / u64::from(TRADING_DAYS);
        let existing = self.actions.customers_before(day);
        if days > TRADING_DAYS.into() {
            existing
        } else {
            existing.min(self.sizes.opening_customers.max(steady as u32))
        }
    }
}

/// Jobs are dealt, not drawn, so that 28.5% of the employees are brokers in every set.
pub(crate) fn job_code(seed: Seed, sizes: &Sizes, employee: u32) -> Option<u32> {
    const OTHER_CODES: [u32; 9] = [105, 168, 227, 281, 402, 459, 573, 618, 736];
    let rank = seed.permutation(Stream::JobOrder, 0, sizes.employees).get(employee);
    match u64::from(rank) * 1000 / u64::from(sizes.employees) {
        0..285 => Some(BROKER_JOB_CODE),
        285..335 => None,
        _ => Some(OTHER_CODES[rank as usize % OTHER_CODES.len()]),
    }
}
