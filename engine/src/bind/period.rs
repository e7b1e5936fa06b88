//! The columns that make rows a history.

use datafusion::logical_expr::Expr;

use super::relation::Relation;
use crate::common::{Error, Result};
use crate::syntax::quoted;

/// A row holds from `from` up to but not including `to`.
#[derive(Clone)]
pub(super) struct Period {
    pub from: Expr,
    pub to: Expr,
    pub is_current: Option<Expr>,
}

impl Period {
    pub const NAMES: [&str; 3] = ["valid_from", "valid_to", "is_current"];

    /// `user` is what needs it.
    pub fn of(rows: &Relation, user: &str) -> Result<Self> {
        let scope = rows.scope(None);
        let [from, to, is_current] = Self::NAMES.map(|name| scope.column(None, &quoted(name)));
        let several =
            |_| Error::sql(format!("{user} has several histories; join them with TEMPORAL JOIN first"));
        let (Some(from), Some(to)) = (from.map_err(several)?, to.map_err(several)?) else {
            return Err(Error::sql(format!("{user} needs the columns valid_from and valid_to")));
        };
        let is_current = is_current.ok().flatten().map(|column| column.value.clone());
        Ok(Self { from: from.value.clone(), to: to.value.clone(), is_current })
    }
}
