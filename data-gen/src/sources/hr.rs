//! `HR.csv`

use crate::Error;
use crate::answer_key::Attribute::HR_BROKERS;
use crate::calendar::Batch;
use crate::model::customer::{self, Phone};
use crate::model::{self, BROKER_JOB_CODE, World, words};
use crate::output::{Output, Part, Source};
use crate::random::Stream;
use crate::text::{LETTERS_AND_SPACE, Text};

pub(super) fn write<'w>(world: &'w World, out: &mut Output<'w, '_>) -> Result<(), Error> {
    out.open(Batch::HISTORY, [Source::new("HR.csv", &[("DimBroker", &[HR_BROKERS])])]);
    out.numbered(0..world.sizes.employees.into(), |[part, ..], id| employee(world, part, id as u32))
}

fn employee(world: &World, Part { text, tally }: &mut Part, id: u32) {
    let rng = &mut world.seed.rng(Stream::Employee, id);
    let job_code = model::job_code(world.seed, &world.sizes, id);
    tally.count_if(HR_BROKERS, job_code == Some(BROKER_JOB_CODE));

    text.int(id).comma().int(1 + rng.below(world.sizes.employees / 10)).comma();
    // Official data too has the family name in the column for the first name.
    text.str(words::family_name(rng)).comma().str(words::given_name(rng)).comma();
    text.optional(customer::initial(rng, 37), Text::byte).comma().optional(job_code, Text::int).comma();
    if rng.percent(95) {
        text.random(rng, LETTERS_AND_SPACE, 20..=30);
    }
    text.comma();
    if rng.percent(95) {
        text.str("OFFICE").int(rng.int(1000..=9999));
    }
    text.comma();
    if rng.percent(95) {
        text.byte(b'(').digits::<3>(rng.below(1000)).str(") ");
        Phone::write_local(text, rng.below(10_000_000));
    }
    text.end_row();
}
