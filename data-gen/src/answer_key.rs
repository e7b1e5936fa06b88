//! The `*_audit.csv` beside each source file: counts taken as its rows are written.

use crate::calendar::Batch;
use crate::text::Text;

pub(crate) const HEADER: &str = "DataSet, BatchID ,Date , Attribute , Value, DValue";

/// The rows of a key file: each data set with its attributes.
pub(crate) type Key = &'static [(&'static str, &'static [Attribute])];

/// Spelled exactly as in the key files, misspelling included, because the variant's name is what is written.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug)]
pub(crate) enum Attribute {
    C_DOB_TO,
    C_DOB_TY,
    C_ID_HIST,
    C_INACT,
    C_NEW,
    C_TIER_INV,
    C_UPDCUST,
    CA_ADDACCT,
    CA_CLOSEACCT,
    CA_ID_HIST,
    CA_UPDACCT,
    CT_AccountsCreations,
    CT_Records,
    CT_Trades,
    CT_UpdatedAccounts,
    DM_RECORDS,
    FW_CMP,
    FW_CMP_DUP,
    FW_FIN,
    FW_FIN_DUP,
    FW_SEC,
    FW_SEC_DUP,
    HH_RECORDS,
    HR_BROKERS,
    P_C_MATCHING,
    P_NEW,
    P_RECORDS,
    T_CanceledTrades,
    T_InvalidCharge,
    T_InvalidCommision,
    T_NEW,
    T_Records,
    TH_CanceledLTrades,
    TH_Records,
    TH_TLBTrades,
    TH_TLSTrades,
    TH_TMBTrades,
    TH_TMSTrades,
    WH_ACTIVE,
    WH_RECORDS,
}

/// A count for each attribute.
pub(crate) struct Tally([u64; Attribute::WH_RECORDS as usize + 1]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Tally {
    pub fn count(&mut self, attribute: Attribute) {
        self.count_if(attribute, true);
    }

    pub fn count_if(&mut self, attribute: Attribute, condition: bool) {
        self.0[attribute as usize] += u64::from(condition);
    }

    pub fn add(&mut self, other: &Self) {
        for (total, count) in self.0.iter_mut().zip(other.0) {
            *total += count;
        }
    }

    /// The key file for a source file of `rows` rows.
    pub fn key_file(&self, key: Key, batch: Batch, rows: u64) -> Text {
        use Attribute::*;

        let mut text = Text::default();
        text.str(HEADER).end_row();
        for (data_set, attributes) in key {
            for &attribute in *attributes {
                text.str(&format!("{data_set},{},,{attribute:?},", batch.0));
                match attribute {
                    // The official generator does not count these, and the audit's bounds allow for its -1.
                    CA_ID_HIST | FW_CMP_DUP | FW_FIN_DUP | FW_SEC_DUP => text.int(-1),
                    CT_Records | CT_Trades | DM_RECORDS | HH_RECORDS | P_RECORDS | T_Records | TH_Records
                    | WH_RECORDS => text.int(rows),
                    _ => text.int(self.0[attribute as usize]),
                };
                text.comma().end_row();
            }
        }
        text
    }
}
