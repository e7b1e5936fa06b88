//! Setting a load's bad rows aside, in a table that is written in the same commit as the good ones.

mod faults;
mod sieve;

use std::sync::Arc;

use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::Ident;

pub(super) use faults::Faults;
pub(super) use sieve::Sieve;

use super::Context;
use super::target::check_writable;
use crate::error::{Error, Result};
use crate::storage::{Column, Entry, Scope, Snapshot, Table, TableWriter, Written, fold_case};
use crate::types::ColumnType;

/// A table that is there already needs only the first four.
const COLUMNS: [(&str, ColumnType); 6] = [
    ("file", ColumnType::Text),
    ("line", ColumnType::Int64),
    ("raw", ColumnType::Text),
    ("errors", ColumnType::Text),
    ("table_name", ColumnType::Text),
    ("rejected_at", ColumnType::Timestamp),
];

pub(super) struct Rejects {
    /// Without one, the first bad row fails the statement.
    destination: Option<Destination>,
    target: String,
    /// Of the source's columns, by which a row that has no text of its own is shown.
    source_names: Vec<String>,
    /// Microseconds since 1970, UTC.
    time: i64,
    is_preview: bool,
}

struct Destination {
    scope: Scope,
    table: Arc<Table>,
    is_new: bool,
}

/// Rows that are written, and that the transaction does not know of yet.
#[derive(Default)]
pub(super) struct Rejected {
    pub rows: u64,
    written: Option<(Arc<Rejects>, Written)>,
}

impl Rejects {
    /// A missing table will be stored or temporary as the target is.
    pub fn new(
        context: &Context,
        snapshot: &Snapshot,
        name: Option<&Ident>,
        (target_scope, target): (Scope, &Table),
        source_names: Vec<String>,
        is_preview: bool,
    ) -> Result<Arc<Self>> {
        let find =
            |name: &Ident| Destination::find(snapshot, context.parsed.spelling(name), target_scope, target);
        let destination = name.map(|name| find(name).map_err(|error| error.at(name.span))).transpose()?;
        destination.iter().filter(|_| !is_preview).try_for_each(|it| check_writable(context, it.scope))?;
        let time = chrono::Utc::now().timestamp_micros();
        Ok(Arc::new(Self { destination, target: target.name.clone(), source_names, time, is_preview }))
    }

    /// What a [`Sieve`] needs after a row's values, from the plan that [`Planner::screen`](crate::dialect::Planner::screen) gave.
    pub fn notes_of(screened: &LogicalPlan) -> Vec<Expr> {
        let columns = screened.schema().columns().into_iter().enumerate();
        columns.map(|(position, column)| Expr::Column(column).alias(format!("NOTE {position}"))).collect()
    }

    pub fn sieve(self: &Arc<Self>, context: &Context, task: &TaskContext) -> Sieve {
        let writer = self.destination.as_ref().map(|Destination { scope, table, .. }| {
            let writer = TableWriter::new(
                context.transaction.store().clone(),
                table.clone(),
                *scope,
                task.memory_pool(),
            );
            if self.is_preview { writer.only_checking() } else { writer }
        });
        Sieve { rejects: self.clone(), writer, rejected: 0, has_rejected_several_lines: false }
    }
}

impl Destination {
    fn find(snapshot: &Snapshot, name: String, target_scope: Scope, target: &Table) -> Result<Self> {
        if fold_case(&name) == fold_case(&target.name) {
            return Err(Error::sql(format!("the rejects of {name} need a table of their own")));
        }
        match snapshot.find(&name) {
            None => {
                let columns = COLUMNS.map(|(name, kind)| Column::new(name.into(), kind));
                Ok(Self {
                    scope: target_scope,
                    table: Arc::new(Table::new(name, columns.into())?),
                    is_new: true,
                })
            }
            Some((scope, Entry::Table(table))) => {
                table.check_has_no_history()?;
                if !table.keys.is_empty()
                    || COLUMNS[..4].iter().any(|(name, _)| table.column_position(name).is_err())
                {
                    let needs = "the columns file, line, raw and errors, and no key";
                    return Err(Error::sql(format!("to take rejects, table {name} needs {needs}")));
                }
                Ok(Self { scope, table: table.clone(), is_new: false })
            }
            Some((_, other)) => {
                Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())))
            }
        }
    }
}

impl Rejected {
    /// Takes the sieves in the order of their partitions.
    pub fn gather(sieves: impl IntoIterator<Item = Sieve>) -> Result<Self> {
        let mut sieves = sieves.into_iter();
        let Some(mut all) = sieves.next() else { return Ok(Self::default()) };
        for later in sieves {
            all.rejected += later.rejected;
            all.writer.iter_mut().zip(later.writer).try_for_each(|(writer, later)| writer.extend(later))?;
        }
        let written = all.writer.filter(|_| !all.rejects.is_preview).map(TableWriter::finish).transpose()?;
        Ok(Self { rows: all.rejected, written: written.map(|written| (all.rejects, written)) })
    }

    /// Comes last in a statement, since it cannot fail while the table is locked. Gives a notice if there are any.
    pub fn keep(self, context: &Context) -> Result<Option<String>> {
        let Some((rejects, written)) = self.written else { return Ok(None) };
        let Some(Destination { scope, table, is_new }) = &rejects.destination else { return Ok(None) };
        match is_new {
            true => context.transaction.create(*scope, Entry::Table(table.clone()), written, false)?,
            false => context.transaction.append(*scope, table, written)?,
        }
        let rows = if self.rows == 1 { "1 row was".into() } else { format!("{} rows were", self.rows) };
        Ok((self.rows > 0).then(|| format!("{rows} rejected into {}", table.name)))
    }
}
