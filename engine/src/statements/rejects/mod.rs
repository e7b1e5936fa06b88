//! Setting a load's bad rows aside, in a table that is written in the same commit as the good ones.

mod faults;
mod sieve;

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::Ident;

pub(super) use faults::Faults;
pub(super) use sieve::Sieve;

use super::Context;
use super::target::check_writable;
use crate::cast::{OnFailure, cast};
use crate::dialect::{Cap, Screening};
use crate::error::{Error, Result};
use crate::scan::read_columns;
use crate::storage::{Column, Entry, Scope, Snapshot, Table, TableSource, TableWriter, Written, fold_case};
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
    cap: Option<Cap>,
    /// The hashes of the rows that an earlier run of the load has put there.
    known: HashSet<u64>,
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
    /// What is wrong with the first.
    first: String,
    cap: Option<Cap>,
    written: Option<(Arc<Rejects>, Written)>,
}

impl Rejects {
    /// A missing table will be stored or temporary as the target is.
    pub fn new(
        context: &Context,
        snapshot: &Snapshot,
        screening: &Screening,
        (target_scope, target): (Scope, &Table),
        source_names: Vec<String>,
        is_preview: bool,
    ) -> Result<Self> {
        let (name, cap) = (screening.rejects.as_ref(), screening.max_rejects);
        Error::refuse(&[("a limit on rejects without a table for them", cap.is_some() && name.is_none())])?;
        let find =
            |name: &Ident| Destination::find(snapshot, context.parsed.spelling(name), target_scope, target);
        let destination = name.map(|name| find(name).map_err(|error| error.at(name.span))).transpose()?;
        destination.iter().filter(|_| !is_preview).try_for_each(|it| check_writable(context, it.scope))?;
        let time = chrono::Utc::now().timestamp_micros();
        Ok(Self {
            destination,
            target: target.name.clone(),
            source_names,
            time,
            cap,
            known: HashSet::new(),
            is_preview,
        })
    }

    /// For a load that changes nothing when it is run again.
    pub fn only_once(mut self, context: &Context) -> Result<Self> {
        let Some(Destination { table, .. }) = &self.destination else { return Ok(self) };
        let columns =
            ["file", "line", "raw", "table_name"].iter().filter_map(|name| table.column_position(name).ok());
        let source = TableSource::new(context.transaction.store().clone(), table.clone());
        for batch in read_columns(Arc::new(source), columns.collect())? {
            let batch = batch?;
            let targets = batch
                .columns()
                .get(3)
                .map(|names| cast(names, &DataType::Utf8View, OnFailure::Error))
                .transpose()?;
            let is_ours = |row: usize| {
                targets.as_ref().is_none_or(|names| names.as_string_view().value(row) == self.target)
            };
            self.known.extend(
                identities(&batch.columns()[..3])?
                    .into_iter()
                    .zip(0..)
                    .filter(|(_, row)| is_ours(*row))
                    .map(|(hash, _)| hash),
            );
        }
        Ok(self)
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
        Sieve { rejects: self.clone(), writer, rejected: 0, first: None, has_rejected_several_lines: false }
    }
}

/// Of each row's file, line and text.
fn identities(columns: &[ArrayRef]) -> Result<Vec<u64>> {
    let texts = columns
        .iter()
        .map(|it| cast(it, &DataType::Utf8View, OnFailure::Error))
        .collect::<Result<Vec<_>>>()?;
    let identity = |row: usize| {
        let values: Vec<_> = texts
            .iter()
            .map(|it| it.is_valid(row).then(|| it.as_string_view().value(row).trim_start_matches("./")))
            .collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one(values)
    };
    Ok((0..columns[0].len()).map(identity).collect())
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
            all.first = all.first.or(later.first);
            all.writer.iter_mut().zip(later.writer).try_for_each(|(writer, later)| writer.extend(later))?;
        }
        let written = all.writer.filter(|_| !all.rejects.is_preview).map(TableWriter::finish).transpose()?;
        let (first, cap) = (all.first.unwrap_or_default(), all.rejects.cap);
        Ok(Self { rows: all.rejected, first, cap, written: written.map(|written| (all.rejects, written)) })
    }

    /// Fails if there are too many.
    pub fn check(&self, accepted: u64) -> Result<()> {
        let Self { rows, first, cap, .. } = self;
        let why = match cap.filter(|cap| cap.is_exceeded(*rows, rows + accepted)) {
            Some(cap) => format!(
                "{rows} of {} rows would be rejected, which is more than MAX REJECTS {cap}",
                rows + accepted
            ),
            None if *rows > 0 && accepted == 0 => "every row would be rejected".into(),
            None => return Ok(()),
        };
        Err(Error::data(format!("{why}; the first is {first}")))
    }

    /// Comes last in a statement, since it cannot fail while the table is locked.
    pub fn keep(self, context: &Context) -> Result<()> {
        let Some((rejects, written)) = self.written else { return Ok(()) };
        let Some(Destination { scope, table, is_new }) = &rejects.destination else { return Ok(()) };
        match is_new {
            true => context.transaction.create(*scope, Entry::Table(table.clone()), written, false)?,
            false => context.transaction.append(*scope, table, written)?,
        }
        let rows = if self.rows == 1 { "1 row was".into() } else { format!("{} rows were", self.rows) };
        if self.rows > 0 {
            context.notice(format!("{rows} rejected into {}", table.name));
        }
        Ok(())
    }
}
