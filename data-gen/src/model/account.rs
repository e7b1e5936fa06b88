//! An account's values, and how updates change them.

use super::World;
use super::customer::UPDATE_PERCENT;
use crate::random::{Rng, Seed, Stream};
use crate::text::{LETTERS_AND_SPACE, Text};

/// An account's description, held as the seed of its letters.
#[derive(Clone, Copy)]
pub(crate) struct AccountName(u64);

impl AccountName {
    pub fn write(text: &mut Text, name: Self) -> &mut Text {
        text.random(&mut Seed::FIXED.rng(Stream::Account, name.0), LETTERS_AND_SPACE, 30..=50)
    }
}

/// The fields that an action gives. `None` keeps the earlier value, and `Some(None)` sets NULL.
pub(crate) struct AccountFields {
    pub broker: Option<u32>,
    pub name: Option<Option<AccountName>>,
    pub tax_status: Option<u8>,
}

impl AccountFields {
    pub fn as_opened(world: &World, account: u32) -> Self {
        Self::draw(world, &mut world.seed.rng(Stream::Account, account), 100)
    }

    pub fn of_update(world: &World, action: u32) -> Self {
        Self::draw(world, &mut world.seed.rng(Stream::AccountUpdate, action), UPDATE_PERCENT)
    }

    /// Every field, after the update `last_update` and those before it.
    pub fn current(world: &World, account: u32, last_update: Option<u32>) -> Self {
        let Some(action) = last_update else { return Self::as_opened(world, account) };
        let old = Self::current(world, account, world.actions.get(action).last_update);
        let new = Self::of_update(world, action);
        Self {
            broker: new.broker.or(old.broker),
            name: new.name.or(old.name),
            tax_status: new.tax_status.or(old.tax_status),
        }
    }

    fn draw(world: &World, rng: &mut Rng, given: u32) -> Self {
        Self {
            broker: rng.maybe(given, |rng| *rng.pick(&world.brokers)),
            name: rng.maybe(given, |rng| rng.maybe(95, |rng| AccountName(rng.bits()))),
            tax_status: rng.maybe(given, |rng| rng.weighted([(0, 10), (1, 70), (2, 20)])),
        }
    }
}
