//! `RESTORE TABLE`.

use datafusion::sql::sqlparser::ast::{Expr, Ident};

use crate::bind::binder::Binder;
use crate::bind::plan::Plan;
use crate::catalog::Persistence;
use crate::common::{Error, Result};

impl Binder<'_> {
    pub(super) fn restore(&self, table: &Ident, version: &Expr) -> Result<Plan> {
        let version = self.version_number(version)?;
        let target = self.snapshot.find(&table.value).map(|_| self.target(table)).transpose()?;
        let (persistence, name) = match &target {
            Some(target) => (target.persistence, target.seen.name.clone()),
            None => self.new_name(table, Persistence::Stored)?,
        };
        if persistence == Persistence::Temporary {
            return Err(Error::sql(format!("{name} is temporary, and so has no versions")));
        }
        Ok(Plan::Restore { name, seen: target.map(|target| target.seen), version })
    }

    pub fn version_number(&self, written: &Expr) -> Result<u64> {
        let version = self.constant(written)?;
        version.to_string().parse().map_err(|_| Error::sql(format!("{version} is no version number")))
    }
}
