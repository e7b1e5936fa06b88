//! What the sources of customers, accounts and companies have in common.

use crate::answer_key::Attribute::{self, *};
use crate::answer_key::Tally;
use crate::calendar::{Batch, Day};

pub(super) const ACCOUNT_KEY: (&str, &[Attribute]) =
    ("DimAccount", &[CA_ADDACCT, CA_CLOSEACCT, CA_UPDACCT, CA_ID_HIST]);
pub(super) const CUSTOMER_KEY: (&str, &[Attribute]) =
    ("DimCustomer", &[C_NEW, C_UPDCUST, C_ID_HIST, C_INACT, C_DOB_TO, C_DOB_TY, C_TIER_INV]);

/// Counts the alerts that a loader must raise for a whole customer record.
pub(super) fn count_customer_flaws(tally: &mut Tally, batch: Batch, birth: Day, tier: Option<u8>) {
    tally.count_if(C_DOB_TO, birth < batch.day().century_earlier());
    tally.count_if(C_DOB_TY, birth > batch.day());
    tally.count_if(C_TIER_INV, !matches!(tier, Some(1..=3)));
}

pub(super) fn status(is_active: bool) -> &'static str {
    if is_active { "ACTV" } else { "INAC" }
}
