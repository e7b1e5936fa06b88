//! The kinds of action on customers and accounts.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    New,
    AddAccount,
    UpdateAccount,
    CloseAccount,
    UpdateCustomer,
    Deactivate,
}

impl Kind {
    pub fn changes_customer(self) -> bool {
        matches!(self, Self::New | Self::UpdateCustomer | Self::Deactivate)
    }
}
