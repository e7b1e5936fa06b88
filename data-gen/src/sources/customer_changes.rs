//! `Customer.txt` and `Account.txt`: an update's actions, each as the whole row that results.

use super::shared::{ACCOUNT_KEY, CUSTOMER_KEY, count_customer_flaws, status};
use crate::Error;
use crate::answer_key::Attribute::*;
use crate::calendar::Batch;
use crate::model::account::{AccountFields, AccountName};
use crate::model::action_kind::Kind;
use crate::model::address::{PostalCode, Street, Unit};
use crate::model::customer::{Details, Identity, Phone};
use crate::model::{World, words};
use crate::output::{Output, Part, Source};
use crate::text::Text;

/// The next sequence number of each file. They count on from the history's actions.
pub(super) struct ChangeLog {
    customers: u64,
    accounts: u64,
}

impl ChangeLog {
    pub fn after_history(world: &World) -> Self {
        let mut log = Self { customers: 0, accounts: 0 };
        log.advance(world, Batch::HISTORY);
        log
    }

    pub fn write<'w>(
        &mut self,
        world: &'w World,
        batch: Batch,
        out: &mut Output<'w, '_>,
    ) -> Result<(), Error> {
        let Self { customers, accounts } = *self;
        let numbers = world.actions.numbers_in(batch);

        out.open(batch, [Source::new("Customer.txt", &[CUSTOMER_KEY])]);
        let changes = numbers.clone().filter(|&number| world.actions.get(number).kind.changes_customer());
        out.planned(changes, move |part, row, number| customer(world, part, batch, customers + row, number))?;

        out.open(batch, [Source::new("Account.txt", &[ACCOUNT_KEY])]);
        let changes = numbers.filter_map(|number| Some((number, world.actions.get(number).account?)));
        out.planned(changes, move |part, row, (number, id)| {
            account(world, part, accounts + row, number, id)
        })?;

        self.advance(world, batch);
        Ok(())
    }

    fn advance(&mut self, world: &World, batch: Batch) {
        for action in world.actions.numbers_in(batch).map(|number| world.actions.get(number)) {
            self.customers += u64::from(action.kind.changes_customer());
            self.accounts += u64::from(action.account.is_some());
        }
    }
}

fn customer(world: &World, Part { text, tally }: &mut Part, batch: Batch, sequence: u64, number: u32) {
    let action = world.actions.get(number);
    let (attribute, last_update) = match action.kind {
        Kind::UpdateCustomer => (C_UPDCUST, Some(number)),
        Kind::Deactivate => (C_INACT, action.last_update),
        _ => (C_NEW, None),
    };
    let who = Identity::of(world, action.customer);
    let details = Details::current(world, action.customer, last_update);
    tally.count(attribute);
    count_customer_flaws(tally, batch, who.birth, details.tier.flatten());

    text.change(action.kind == Kind::New, sequence).int(action.customer).bar();
    who.write_tax_id(text).bar().str(status(action.kind != Kind::Deactivate)).bar();
    text.str(who.family_name).bar().str(who.given_name).bar().optional(who.initial, Text::byte).bar();
    text.optional(who.gender, Text::byte).bar().optional(details.tier.flatten(), Text::int).bar();
    text.date(who.birth).bar().optional(details.street, Street::write).bar();
    text.optional(details.unit.flatten(), Unit::write)
        .bar()
        .optional(details.postal_code, PostalCode::write)
        .bar();
    for place in [details.city, details.state, details.country.flatten()] {
        text.optional(place, Text::str).bar();
    }
    for phone in details.phones {
        text.optional(phone.country, Text::int).bar().optional(phone.area, Text::int).bar();
        text.optional(phone.local, Phone::write_local)
            .bar()
            .optional(phone.extension, Text::digits::<5>)
            .bar();
    }
    for host in [details.mail_host, details.other_mail_host.flatten()] {
        text.optional(host, |text, host| who.write_email(text, host)).bar();
    }
    words::write_tax_rate_id(text, who.local_tax).bar();
    words::write_tax_rate_id(text, who.national_tax).end_row();
}

fn account(world: &World, Part { text, tally }: &mut Part, sequence: u64, number: u32, id: u32) {
    let action = world.actions.get(number);
    let (attribute, last_update) = match action.kind {
        Kind::UpdateAccount => (CA_UPDACCT, Some(number)),
        Kind::CloseAccount => (CA_CLOSEACCT, action.last_update),
        // Unlike the history's key, this one counts a new customer's account as added.
        _ => (CA_ADDACCT, None),
    };
    let fields = AccountFields::current(world, id, last_update);
    tally.count(attribute);

    text.change(matches!(action.kind, Kind::New | Kind::AddAccount), sequence).int(id).bar();
    text.optional(fields.broker, Text::int).bar().int(action.customer).bar();
    text.optional(fields.name.flatten(), AccountName::write)
        .bar()
        .optional(fields.tax_status, Text::int)
        .bar();
    text.str(status(action.kind != Kind::CloseAccount)).end_row();
}
