//! Where a load's bad rows go.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::Ident;

use crate::bind::binder::Binder;
use crate::bind::load::{Destination, REJECT_COLUMNS, Rejects, takes_rejects};
use crate::catalog::{Column, Entry, Persistence, Table, split_built_in_schema};
use crate::common::{Error, Result, fold_case};
use crate::syntax::{Screening, is_qualified};

impl Binder<'_> {
    /// A missing table will be stored or temporary as the target is.
    pub(super) fn rejects(
        &self,
        screening: &Screening,
        (persistence, target): (Persistence, &Table),
        source_names: Vec<String>,
        is_preview: bool,
    ) -> Result<Arc<Rejects>> {
        let name = screening.rejects.as_ref();
        let cap = screening.max_rejects;
        Error::refuse(&[("a limit on rejects without a table for them", cap.is_some() && name.is_none())])?;
        let find =
            |name: &Ident| self.destination(name, persistence, target).map_err(|error| error.at(name.span));
        let destination = name.map(find).transpose()?;
        let time = chrono::Utc::now().timestamp_micros();
        Ok(Arc::new(Rejects {
            destination,
            target: target.name.clone(),
            source_names,
            time,
            cap,
            is_preview,
        }))
    }

    fn destination(&self, written: &Ident, of_target: Persistence, target: &Table) -> Result<Destination> {
        let name = self.spellings.of(written);
        if fold_case(split_built_in_schema(&name).1) == fold_case(&target.name) {
            return Err(Error::sql(format!("the rejects of {name} need a table of their own")));
        }
        match self.snapshot.find(&name) {
            None => {
                let usual = if is_qualified(written) { Persistence::Stored } else { of_target };
                let (persistence, name) = self.new_name(written, usual)?;
                let columns = REJECT_COLUMNS.map(|(name, kind)| Column::new(name.into(), kind));
                Ok(Destination {
                    persistence,
                    table: Arc::new(Table::new(name, columns.into())?),
                    is_new: true,
                })
            }
            Some((persistence, Entry::Table(table))) if table.view.is_none() => {
                table.check_has_no_history()?;
                if !takes_rejects(table) {
                    let needs = "the columns file, line, raw and errors, and no key";
                    return Err(Error::sql(format!("to take rejects, table {name} needs {needs}")));
                }
                Ok(Destination { persistence, table: table.clone(), is_new: false })
            }
            Some((_, other)) => {
                Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())))
            }
        }
    }
}
