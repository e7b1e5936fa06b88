//! `WITHDRAW`: a load without a source, which takes away what others have said of one point.

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast::{Expr, Ident};

use super::columns::find_bookkeeping;
use super::moments::time_type;
use crate::bind::binder::Binder;
use crate::bind::load::Load;
use crate::bind::plan::{Plan, Target};
use crate::common::{Error, Result, cast_exactly};

impl Binder<'_> {
    pub(in crate::bind::statement) fn withdraw(&self, name: &Ident, written: &Expr) -> Result<Plan> {
        let Target { persistence, table, seen } = self.target(name)?;
        let Some(rules) = table.history.as_ref().map(|history| history.rules.clone()) else {
            return Err(Error::sql(format!(
                "APPLY keeps no record of the loads of table {}; RESTORE TABLE goes back to an earlier version",
                table.name
            )));
        };
        let moment = self.moment(written, time_type(&table))?;
        let bookkeeping = rules.keeps_versions.then(|| find_bookkeeping(&table)).transpose()?;
        let load = Load::new(persistence, Some(seen), table, rules, bookkeeping);
        let moment =
            cast_exactly(&moment.to_array()?, &load.time_type()).map_err(|error| error.context("AS OF"))?;
        let date = Some(ScalarValue::try_from_array(&moment, 0)?);
        Ok(Plan::Withdraw(Box::new(Load { date, withdraws: true, ..load })))
    }
}
