//! `CustomerMgmt.xml`: the history's actions, each with only the fields that it gives.

use super::shared::{ACCOUNT_KEY, CUSTOMER_KEY, count_customer_flaws};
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

pub(super) fn write<'w>(world: &'w World, out: &mut Output<'w, '_>) -> Result<(), Error> {
    out.open(Batch::HISTORY, [Source::new("CustomerMgmt.xml", &[ACCOUNT_KEY, CUSTOMER_KEY])]);
    out.job(|[part, ..]| {
        part.text.str(r#"<?xml version="1.0" encoding="UTF-8"?>"#).end_line();
        part.text.str(r#"<TPCDI:Actions xmlns:TPCDI="http://www.tpc.org/tpc-di">"#).end_line();
    })?;
    let actions = world.actions.numbers_in(Batch::HISTORY).end;
    out.numbered(0..actions.into(), |[part, ..], number| action(world, part, number as u32))?;
    out.job(|[part, ..]| {
        part.text.str("</TPCDI:Actions>");
    })
}

fn action(world: &World, Part { text, tally }: &mut Part, number: u32) {
    let action = world.actions.get(number);
    let (name, attribute) = match action.kind {
        Kind::New => ("NEW", C_NEW),
        Kind::AddAccount => ("ADDACCT", CA_ADDACCT),
        Kind::UpdateAccount => ("UPDACCT", CA_UPDACCT),
        Kind::CloseAccount => ("CLOSEACCT", CA_CLOSEACCT),
        Kind::UpdateCustomer => ("UPDCUST", C_UPDCUST),
        Kind::Deactivate => ("INACT", C_INACT),
    };
    tally.count(attribute);

    let xml = &mut Xml { text, depth: 1 };
    xml.start("TPCDI:Action").attribute("ActionType", Some(name), Text::str);
    xml.attribute("ActionTS", Some(action.time), |text, at| {
        text.date(at.day()).byte(b'T').time(at.second_of_day())
    });
    xml.enter().start("Customer").attribute("C_ID", Some(action.customer), Text::int);
    match action.kind {
        Kind::New => {
            let who = Identity::of(world, action.customer);
            let details = Details::as_created(world, action.customer);
            count_customer_flaws(tally, Batch::HISTORY, who.birth, details.tier.flatten());
            new_customer(xml, &who, &details);
        }
        Kind::UpdateCustomer => {
            let details = Details::of_update(world, number);
            xml.attribute("C_TIER", details.tier, |text, tier| text.optional(tier, Text::int)).enter();
            contact(xml, &Identity::of(world, action.customer), &details);
        }
        // The stray space is in official data too.
        Kind::AddAccount | Kind::UpdateAccount => {
            xml.text.byte(b' ');
            xml.enter();
        }
        Kind::CloseAccount | Kind::Deactivate => {
            xml.enter();
        }
    }
    if let Some(id) = action.account {
        xml.start("Account").attribute("CA_ID", Some(id), Text::int);
        match action.kind {
            Kind::CloseAccount => {
                xml.text.str(" />").end_line();
            }
            Kind::UpdateAccount => account(xml, &AccountFields::of_update(world, number)),
            _ => account(xml, &AccountFields::as_opened(world, id)),
        }
    }
    xml.leave("Customer");
    text.str("\t</TPCDI:Action>").end_row();
}

fn new_customer(xml: &mut Xml<'_>, who: &Identity, details: &Details) {
    xml.attribute("C_TAX_ID", Some(who), |text, who| who.write_tax_id(text));
    xml.attribute("C_GNDR", who.gender, Text::byte).attribute("C_TIER", details.tier.flatten(), Text::int);
    xml.attribute("C_DOB", Some(who.birth), Text::date).enter();
    xml.start("Name").enter();
    xml.leaf("C_L_NAME", Some(who.family_name), Text::str).leaf("C_F_NAME", Some(who.given_name), Text::str);
    xml.leaf("C_M_NAME", who.initial, Text::byte).leave("Name");
    contact(xml, who, details);
    xml.start("TaxInfo").enter().leaf("C_LCL_TX_ID", Some(who.local_tax), words::write_tax_rate_id);
    xml.leaf("C_NAT_TX_ID", Some(who.national_tax), words::write_tax_rate_id).leave("TaxInfo");
}

fn contact(xml: &mut Xml<'_>, who: &Identity, details: &Details) {
    xml.start("Address").enter();
    xml.given("C_ADLINE1", details.street.map(Some), Street::write);
    xml.given("C_ADLINE2", details.unit, Unit::write);
    xml.given("C_ZIPCODE", details.postal_code.map(Some), PostalCode::write);
    xml.given("C_CITY", details.city.map(Some), Text::str);
    xml.given("C_STATE_PROV", details.state.map(Some), Text::str);
    xml.given("C_CTRY", details.country, Text::str).leave("Address");

    xml.start("ContactInfo").enter();
    xml.given("C_PRIM_EMAIL", details.mail_host.map(Some), |text, host| who.write_email(text, host));
    xml.given("C_ALT_EMAIL", details.other_mail_host, |text, host| who.write_email(text, host));
    for (tag, phone) in ["C_PHONE_1", "C_PHONE_2", "C_PHONE_3"].into_iter().zip(details.phones) {
        xml.start(tag).enter();
        xml.leaf("C_CTRY_CODE", phone.country, Text::int).leaf("C_AREA_CODE", phone.area, Text::int);
        xml.leaf("C_LOCAL", phone.local, Phone::write_local).leaf(
            "C_EXT",
            phone.extension,
            Text::digits::<5>,
        );
        xml.leave(tag);
    }
    xml.leave("ContactInfo");
}

fn account(xml: &mut Xml<'_>, fields: &AccountFields) {
    xml.attribute("CA_TAX_ST", fields.tax_status, Text::int).enter();
    xml.given("CA_B_ID", fields.broker.map(Some), Text::int).given(
        "CA_NAME",
        fields.name,
        AccountName::write,
    );
    xml.leave("Account");
}

/// Writes one tag or leaf per line, indented with tabs. No value needs escaping.
struct Xml<'t> {
    text: &'t mut Text,
    depth: usize,
}

impl Xml<'_> {
    /// Begins a start tag, which [`Self::enter`] ends.
    fn start(&mut self, tag: &str) -> &mut Self {
        self.indent().byte(b'<').str(tag);
        self
    }

    /// Left out if there is no value.
    fn attribute<T>(
        &mut self,
        name: &str,
        value: Option<T>,
        write: impl FnOnce(&mut Text, T) -> &mut Text,
    ) -> &mut Self {
        if let Some(value) = value {
            write(self.text.byte(b' ').str(name).str("=\""), value).byte(b'"');
        }
        self
    }

    fn enter(&mut self) -> &mut Self {
        self.text.byte(b'>').end_line();
        self.depth += 1;
        self
    }

    fn leave(&mut self, tag: &str) {
        self.depth -= 1;
        self.indent().str("</").str(tag).byte(b'>').end_line();
    }

    /// Empty if there is no value.
    fn leaf<T>(
        &mut self,
        tag: &str,
        value: Option<T>,
        write: impl FnOnce(&mut Text, T) -> &mut Text,
    ) -> &mut Self {
        let text = &mut *self.start(tag).text;
        match value {
            Some(value) => write(text.byte(b'>'), value).str("</").str(tag).byte(b'>').end_line(),
            None => text.str("/>").end_line(),
        };
        self
    }

    /// A leaf that is left out if the action does not give the field.
    fn given<T>(
        &mut self,
        tag: &str,
        field: Option<Option<T>>,
        write: impl FnOnce(&mut Text, T) -> &mut Text,
    ) -> &mut Self {
        match field {
            Some(value) => self.leaf(tag, value, write),
            None => self,
        }
    }

    fn indent(&mut self) -> &mut Text {
        self.text.str(&"\t\t\t\t\t"[..self.depth])
    }
}
