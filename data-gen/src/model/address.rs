//! Postal addresses, for customers, prospects and companies. The parts are independent of one another.

use super::words::{self, STATES, STREET_KINDS};
use crate::random::{Rng, Seed, Stream};
use crate::text::{Text, UPPER_CASE};

/// One of a fixed pool of street addresses, so that values repeat as they do in official data.
#[derive(Clone, Copy)]
pub(crate) struct Street(u32);

impl Street {
    pub fn draw(rng: &mut Rng) -> Self {
        Self(rng.below(4096))
    }

    pub fn write(text: &mut Text, street: Self) -> &mut Text {
        let rng = &mut Seed::FIXED.rng(Stream::Street, street.0);
        text.int(rng.int(1..=25_000)).byte(b' ').str(words::family_name(rng));
        text.byte(b' ').str(rng.pick::<&str>(&STREET_KINDS))
    }
}

/// The second address line, which one address in ten has.
#[derive(Clone, Copy)]
pub(crate) struct Unit(u32);

impl Unit {
    pub fn draw(rng: &mut Rng) -> Option<Self> {
        rng.maybe(10, |rng| Self(1 + rng.below(999)))
    }

    pub fn write(text: &mut Text, unit: Self) -> &mut Text {
        text.str(if unit.0.is_multiple_of(5) { "Suite " } else { "Apt. " }).int(unit.0)
    }
}

/// One of a fixed pool of American and Canadian codes.
#[derive(Clone, Copy)]
pub(crate) struct PostalCode(u32);

impl PostalCode {
    pub fn draw(rng: &mut Rng) -> Self {
        Self(rng.below(16_384))
    }

    pub fn write(text: &mut Text, code: Self) -> &mut Text {
        let rng = &mut Seed::FIXED.rng(Stream::PostalCode, code.0);
        if rng.percent(63) {
            return text.digits::<5>(rng.below(100_000));
        }
        let [a, b, c] = [(); 3].map(|()| *rng.pick(UPPER_CASE));
        let [x, y, z] = [(); 3].map(|()| *rng.pick(b"0123456789"));
        text.raw(&[a, x, b, b' ', y, c, z])
    }
}

pub(crate) fn state(rng: &mut Rng) -> &'static str {
    rng.pick::<&str>(&STATES)
}

pub(crate) fn country(rng: &mut Rng) -> &'static str {
    rng.weighted([("United States of America", 80), ("Canada", 20)])
}
