//! A customer's values, and how updates change them.

use super::World;
use super::address::{self, PostalCode, Street, Unit};
use super::words::{self, MAIL_HOSTS, NAME_PAIRS, TAX_RATES};
use crate::calendar::{Day, HISTORY_END};
use crate::random::{Rng, Stream};
use crate::text::{LETTERS, Text, UPPER_CASE};

/// How often an update gives each optional field.
pub(crate) const UPDATE_PERCENT: u32 = 80;

/// Each rare flaw hits one customer in a thousand. They are dealt by ID, so that the smallest set has them.
const FLAW_PERIOD: u32 = 1000;
const TOO_OLD: u32 = 97;
const UNBORN: u32 = 181;
const UNKNOWN_TIER: u32 = 263;

const CENTURY_DAYS: u32 = 36_524;

/// What never changes about a customer.
pub(crate) struct Identity {
    tax_id: u32,
    pub given_name: &'static str,
    pub family_name: &'static str,
    pub initial: Option<u8>,
    pub gender: Option<u8>,
    pub birth: Day,
    pub local_tax: u32,
    pub national_tax: u32,
}

/// The fields that an action gives. `None` keeps the earlier value, and `Some(None)` sets NULL.
pub(crate) struct Details {
    pub tier: Option<Option<u8>>,
    pub street: Option<Street>,
    pub unit: Option<Option<Unit>>,
    pub postal_code: Option<PostalCode>,
    pub city: Option<&'static str>,
    pub state: Option<&'static str>,
    pub country: Option<Option<&'static str>>,
    pub mail_host: Option<&'static str>,
    pub other_mail_host: Option<Option<&'static str>>,
    pub phones: [Phone; 3],
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Phone {
    pub country: Option<u8>,
    pub area: Option<u32>,
    pub local: Option<u32>,
    pub extension: Option<u32>,
}

impl Identity {
    pub fn of(world: &World, customer: u32) -> Self {
        let seed = world.seed;
        let rng = &mut seed.versioned_rng(Stream::Customer, customer, 0);
        // No two customers share both names, so none can match another's prospect, wherever they move.
        let (given_name, family_name) =
            words::name_pair(seed.permutation(Stream::CustomerOrder, 0, NAME_PAIRS).get(customer));
        // Tax rates are dealt like cards, since the audit wants nearly all of them in use.
        let deal = |hand| {
            seed.permutation(Stream::TaxOrder, customer / TAX_RATES * 2 + hand, TAX_RATES)
                .get(customer % TAX_RATES)
        };
        let oldest = HISTORY_END.century_earlier();
        Self {
            tax_id: seed.permutation(Stream::CustomerOrder, 1, 1_000_000_000).get(customer),
            given_name,
            family_name,
            initial: initial(rng, 37),
            gender: gender(rng),
            birth: match customer % FLAW_PERIOD {
                TOO_OLD => rng.day(oldest.minus(CENTURY_DAYS), oldest.minus(1)),
                UNBORN => rng.day(HISTORY_END.plus(1), HISTORY_END.plus(CENTURY_DAYS)),
                _ => rng.day(oldest, HISTORY_END),
            },
            local_tax: deal(0),
            national_tax: deal(1),
        }
    }

    pub fn write_tax_id<'t>(&self, text: &'t mut Text) -> &'t mut Text {
        text.digits::<3>(self.tax_id / 1_000_000).byte(b'-');
        text.digits::<2>(self.tax_id / 10_000).byte(b'-').digits::<4>(self.tax_id)
    }

    pub fn write_email<'t>(&self, text: &'t mut Text, host: &str) -> &'t mut Text {
        text.str(self.given_name)
            .byte(b'.')
            .optional(self.initial, |text, initial| text.raw(&[initial, b'.']));
        text.str(self.family_name).byte(b'@').str(host)
    }
}

impl Details {
    pub fn as_created(world: &World, customer: u32) -> Self {
        let rng = &mut world.seed.versioned_rng(Stream::Customer, customer, 1);
        let mut details = Self::draw(rng, 100, 100);
        if customer % FLAW_PERIOD == UNKNOWN_TIER {
            details.tier = Some(Some(*rng.pick(&[0, 4, 5, 6, 7, 8, 9])));
        }
        details
    }

    pub fn of_update(world: &World, action: u32) -> Self {
        Self::draw(&mut world.seed.rng(Stream::CustomerUpdate, action), UPDATE_PERCENT, 95)
    }

    /// Every field, after the update `last_update` and those before it.
    pub fn current(world: &World, customer: u32, last_update: Option<u32>) -> Self {
        let Some(action) = last_update else { return Self::as_created(world, customer) };
        let old = Self::current(world, customer, world.actions.get(action).last_update);
        let new = Self::of_update(world, action);
        Self {
            tier: new.tier.or(old.tier),
            street: new.street.or(old.street),
            unit: new.unit.or(old.unit),
            postal_code: new.postal_code.or(old.postal_code),
            city: new.city.or(old.city),
            state: new.state.or(old.state),
            country: new.country.or(old.country),
            mail_host: new.mail_host.or(old.mail_host),
            other_mail_host: new.other_mail_host.or(old.other_mail_host),
            phones: new.phones,
        }
    }

    fn draw(rng: &mut Rng, given: u32, with_country: u32) -> Self {
        let mail_host = |rng: &mut Rng| *rng.pick(&MAIL_HOSTS);
        Self {
            tier: rng
                .maybe(given, |rng| rng.weighted([(None, 5), (Some(1), 10), (Some(2), 29), (Some(3), 56)])),
            street: rng.maybe(given, Street::draw),
            unit: rng.maybe(given, Unit::draw),
            postal_code: rng.maybe(given, PostalCode::draw),
            city: rng.maybe(given, words::city),
            state: rng.maybe(given, address::state),
            country: rng.maybe(given, |rng| rng.maybe(with_country, address::country)),
            mail_host: rng.maybe(given, mail_host),
            other_mail_host: rng.maybe(given, |rng| rng.maybe(50, mail_host)),
            phones: [98, 75, 30].map(|percent| rng.maybe(percent, Phone::draw).unwrap_or_default()),
        }
    }
}

impl Phone {
    fn draw(rng: &mut Rng) -> Self {
        let area = rng.maybe(50, |rng| 200 + rng.below(800));
        Self {
            country: area.and(rng.maybe(50, |_| 1)),
            area,
            local: Some(rng.below(10_000_000)),
            extension: rng.maybe(10, |rng| rng.below(100_000)),
        }
    }

    /// `ddd-dddd`
    pub fn write_local(text: &mut Text, local: u32) -> &mut Text {
        text.digits::<3>(local / 10_000).byte(b'-').digits::<4>(local)
    }
}

pub(crate) fn initial(rng: &mut Rng, percent: u32) -> Option<u8> {
    rng.maybe(percent, |rng| *rng.pick(UPPER_CASE))
}

pub(crate) fn gender(rng: &mut Rng) -> Option<u8> {
    match rng.below(100) {
        0 => Some(*rng.pick(LETTERS)),
        1..48 => Some(*rng.pick(b"MFmf")),
        _ => None,
    }
}
