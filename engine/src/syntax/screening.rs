//! The clauses by which a load checks and rejects rows.

use datafusion::sql::sqlparser::ast::Ident;

use super::caps::Cap;

/// `VALIDATE WITH` and `REJECTS INTO`, or the options of `COPY` that say the same.
#[derive(Debug, Clone, Default)]
pub(crate) struct Screening {
    pub rules: Option<Ident>,
    pub rejects: Option<Ident>,
    pub max_rejects: Option<Cap>,
}

impl Screening {
    pub fn is_wanted(&self) -> bool {
        self.rules.is_some() || self.rejects.is_some() || self.max_rejects.is_some()
    }
}
