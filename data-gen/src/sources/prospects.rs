//! `Prospect.csv`: the whole list in every batch, with no mark on what changed.

use std::ops::RangeInclusive;

use crate::Error;
use crate::answer_key::Attribute::{P_C_MATCHING, P_NEW, P_RECORDS};
use crate::calendar::Batch;
use crate::model::address::{self, PostalCode, Street, Unit};
use crate::model::customer::{self, Details, Identity, Phone};
use crate::model::prospects::Prospects;
use crate::model::{World, words};
use crate::output::{Output, Part, Source};
use crate::random::{Rng, Stream};
use crate::text::{LOWER_CASE, Text, UPPER_CASE};

pub(super) fn write<'w>(
    world: &'w World,
    batch: Batch,
    prospects: &mut Prospects<'w>,
    out: &mut Output<'w, '_>,
) -> Result<(), Error> {
    out.open(batch, [Source::new("Prospect.csv", &[("Prospect", &[P_C_MATCHING, P_RECORDS, P_NEW])])]);
    out.planned(prospects.plan(batch).iter().copied(), move |Part { text, tally }, _, prospect| {
        tally.count_if(P_C_MATCHING, prospect.customer.is_some());
        tally.count_if(P_NEW, prospect.added == batch);
        let rng = world.seed.rng(Stream::ProspectIdentity, prospect.serial);
        let revision =
            &mut world.seed.versioned_rng(Stream::ProspectDetails, prospect.serial, prospect.revised.0);
        let row = &mut Row { text, rng };
        match prospect.customer {
            Some(customer) => row.customer(world, prospect.serial, customer),
            None => row.stranger(prospect.serial, revision),
        }
        demographics(text, revision);
        text.end_row();
    })
}

/// Writes the columns from AgencyID through Country.
struct Row<'t> {
    text: &'t mut Text,
    /// Draws what stays the same in every batch.
    rng: Rng,
}

impl Row<'_> {
    fn customer(&mut self, world: &World, serial: u32, customer: u32) {
        let who = Identity::of(world, customer);
        let details = Details::as_created(world, customer);
        self.id_and_last_name(serial, |text, _| text.str(who.family_name));
        self.in_any_case(|text, _| text.str(who.given_name));
        self.in_any_case(|text, _| text.optional(who.initial, Text::byte));
        self.in_any_case(|text, _| text.optional(who.gender, Text::byte));
        self.in_any_case(|text, _| text.optional(details.street, Street::write));
        self.in_any_case(|text, _| text.optional(details.unit.flatten(), Unit::write));
        self.in_any_case(|text, _| text.optional(details.postal_code, PostalCode::write));
        for place in [details.city, details.state, details.country.flatten()] {
            self.text.optional(place, Text::str).comma();
        }
    }

    /// A stranger's address has no digit, so it matches no customer's.
    fn stranger(&mut self, serial: u32, revision: &mut Rng) {
        self.id_and_last_name(serial, |text, rng| word(text, rng, 5..=30));
        self.in_any_case(|text, rng| word(text, rng, 5..=30));
        self.in_any_case(|text, rng| text.optional(customer::initial(rng, 47), Text::byte));
        self.text.optional(customer::gender(revision), Text::byte).comma();
        for longest in [80, 80, 12] {
            self.in_any_case(|text, rng| if rng.percent(95) { word(text, rng, 5..=longest) } else { text });
        }
        self.text.str(words::city(revision)).comma().str(address::state(revision)).comma();
        self.text.optional(revision.maybe(94, address::country), Text::str).comma();
    }

    /// The ID is the last name's first three characters and the serial number.
    fn id_and_last_name(
        &mut self,
        serial: u32,
        write: impl for<'t> FnOnce(&'t mut Text, &mut Rng) -> &'t mut Text,
    ) {
        let start = self.text.len();
        self.in_any_case(write);
        let name_length = self.text.len() - start;
        let mut prefix = [0; 3];
        let prefix = &mut prefix[..(name_length - 1).min(3)];
        prefix.copy_from_slice(&self.text.since(start)[..prefix.len()]);
        self.text.raw(prefix).int(serial).comma().since(start).rotate_left(name_length);
    }

    /// A field as written, in upper case or in lower case.
    fn in_any_case(&mut self, write: impl for<'t> FnOnce(&'t mut Text, &mut Rng) -> &'t mut Text) {
        let start = self.text.len();
        let field = write(self.text, &mut self.rng).since(start);
        match self.rng.below(4) {
            0 => field.make_ascii_uppercase(),
            1 => field.make_ascii_lowercase(),
            _ => {}
        }
        self.text.comma();
    }
}

fn word<'t>(text: &'t mut Text, rng: &mut Rng, length: RangeInclusive<u64>) -> &'t mut Text {
    text.byte(*rng.pick(UPPER_CASE)).random(rng, LOWER_CASE, length.start() - 1..=length.end() - 1)
}

/// The columns from Phone on, each NULL in one row of twenty.
fn demographics(text: &mut Text, rng: &mut Rng) {
    const FILLED: u32 = 95;
    let number = |text: &mut Text, rng: &mut Rng, range| {
        text.comma().optional(rng.maybe(FILLED, |rng| rng.int(range)), Text::int);
    };
    let label = |text: &mut Text, rng: &mut Rng, draw: fn(&mut Rng) -> &'static str| {
        text.comma().optional(rng.maybe(FILLED, draw), Text::str);
    };

    if rng.percent(FILLED) {
        Phone::write_local(text.str("1-").int(rng.int(200..=999)).byte(b'-'), rng.below(10_000_000));
    }
    let income = 0..=500_000;
    let cars = 0..=5;
    let children = 0..=5;
    let age = 0..=100;
    let cards = 0..=10;
    let credit_rating = 300..=850;
    let net_worth = 10_000..=4_000_000;
    number(text, rng, income);
    number(text, rng, cars);
    number(text, rng, children);
    label(text, rng, |rng| rng.weighted([("M", 40), ("S", 20), ("U", 20), ("W", 10), ("D", 10)]));
    number(text, rng, age);
    number(text, rng, credit_rating);
    label(text, rng, |rng| rng.weighted([("O", 70), ("R", 20), ("U", 10)]));
    label(text, rng, words::employer);
    number(text, rng, cards);
    number(text, rng, net_worth);
}
