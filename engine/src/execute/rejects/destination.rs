//! Where a load's bad rows go, and how many it may have.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::Ident;

use crate::catalog::{Column, Entry, Scope, Snapshot, Table};
use crate::common::{ColumnType, Error, OnFailure, Result, cast, fold_case, read_columns};
use crate::execute::context::Context;
use crate::execute::target::check_writable;
use crate::storage::TableSource;
use crate::syntax::{Cap, Screening};

/// A table that is there already needs only the first four.
pub(super) const COLUMNS: [(&str, ColumnType); 6] = [
    ("file", ColumnType::Text),
    ("line", ColumnType::Int64),
    ("raw", ColumnType::Text),
    ("errors", ColumnType::Text),
    ("table_name", ColumnType::Text),
    ("rejected_at", ColumnType::Timestamp),
];

pub(crate) struct Rejects {
    /// Without one, the first bad row fails the statement.
    pub destination: Option<Destination>,
    pub target: String,
    /// Of the source's columns, by which a row that has no text of its own is shown.
    pub source_names: Vec<String>,
    /// Microseconds since 1970, UTC.
    pub time: i64,
    pub cap: Option<Cap>,
    /// The hashes of the rows that an earlier run of the load has put there.
    pub known: HashSet<u64>,
    pub is_preview: bool,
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

    /// What a `RejectFilter` needs after a row's values, from the plan that [`Planner::screen`](crate::bind::Planner::screen) gave.
    pub fn notes_of(screened: &LogicalPlan) -> Vec<Expr> {
        let columns = screened.schema().columns().into_iter().enumerate();
        columns.map(|(position, column)| Expr::Column(column).alias(format!("NOTE {position}"))).collect()
    }
}

pub(crate) struct Destination {
    pub scope: Scope,
    pub table: Arc<Table>,
    pub is_new: bool,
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

/// Of each row's file, line and text.
pub(super) fn identities(columns: &[ArrayRef]) -> Result<Vec<u64>> {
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
