//! A statement that is ready to run. It has no syntax left in it.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::datatypes::Field;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::changed_rows::ChangedRows;
use super::load::{Load, Rejects};
use crate::catalog::{Entry, Persistence, Subtable, Table};
use crate::formats::{FileKind, Options};
use crate::syntax::Control;

pub(crate) enum Plan {
    Query(Output),
    Explain {
        plan: Box<Plan>,
        analyze: bool,
        verbose: bool,
    },
    Show(Listing),
    CopyTo {
        rows: Output,
        kind: FileKind,
        options: Box<Options>,
    },
    Write(Box<Write>, Afterwards),
    /// The plan gives the source as the columns of [`Subtable::Events`], not yet cast, and then its notes if it has rejects.
    Apply(Box<Load>, Box<LogicalPlan>),
    Withdraw(Box<Load>),
    Restore {
        /// In the catalog, where `seen` has it unless the table has been dropped.
        name: String,
        seen: Option<Arc<Table>>,
        version: u64,
    },
    Erase(Box<Erase>),
    /// A load with `only_new` that has nothing to read.
    NoNewFile {
        is_apply: bool,
    },
    Retype(Retype),
    /// Puts the target's new definition in the place of the one that was seen.
    Alter(Target),
    Truncate(Target),
    Create {
        persistence: Persistence,
        entry: Entry,
        replace: bool,
    },
    CreateMaterialized {
        name: String,
        sql: String,
    },
    /// The materialized view with this key, or all.
    Refresh {
        view: Option<String>,
        is_full: bool,
    },
    Drop {
        /// By their keys.
        entries: Vec<(Persistence, String)>,
        /// With the materialized views that need them.
        cascade: bool,
    },
    Control(Control),
    Vacuum {
        retention: Duration,
    },
    /// `IF EXISTS` or `IF NOT EXISTS` has left nothing to do.
    Nothing,
}

impl Plan {
    /// Whether it changes what is stored, and not only what is temporary.
    pub fn writes_stored(&self) -> bool {
        let stored = |persistence: &Persistence| *persistence == Persistence::Stored;
        let has_stored = |rejects: &Option<Arc<Rejects>>| {
            rejects.iter().flat_map(|it| &it.destination).any(|it| stored(&it.persistence))
        };
        match self {
            Self::Explain { plan, analyze, .. } => *analyze && plan.writes_stored(),
            Self::Write(write, _) => stored(&write.target.persistence) || has_stored(&write.rejects),
            Self::Restore { .. } | Self::CreateMaterialized { .. } | Self::Refresh { .. } => true,
            Self::Erase(erase) => stored(&erase.target.persistence),
            Self::NoNewFile { .. } => false,
            Self::Apply(load, _) | Self::Withdraw(load) => {
                !load.is_preview && (stored(&load.persistence) || has_stored(&load.rejects))
            }
            Self::Retype(Retype { target, .. }) | Self::Alter(target) | Self::Truncate(target) => {
                stored(&target.persistence)
            }
            Self::Create { persistence, .. } => stored(persistence),
            Self::Drop { entries, .. } => entries.iter().any(|(persistence, _)| stored(persistence)),
            Self::Query(_) | Self::Show(_) | Self::CopyTo { .. } | Self::Nothing => false,
            Self::Control(_) | Self::Vacuum { .. } => false,
        }
    }
}

/// A query's rows, and the names to show its columns under.
pub(crate) struct Output {
    pub plan: Box<LogicalPlan>,
    pub names: Vec<String>,
}

pub(crate) enum Listing {
    /// Of the schema with this case-folded name, or of all.
    Tables(Option<String>),
    Schemas,
    Versions,
    Functions,
    MaterializedViews,
    Columns(Arc<Table>),
    Fields(Vec<Field>),
    Create(Persistence, Entry),
}

/// The table that a statement writes to.
#[derive(Clone)]
pub(crate) struct Target {
    pub persistence: Persistence,
    pub table: Arc<Table>,
    /// As the statement found it, before any change to its columns.
    pub seen: Arc<Table>,
}

/// A change to a table's rows, as the query that computes it.
pub(crate) struct Write {
    pub target: Target,
    pub action: Action,
    pub plan: LogicalPlan,
    /// Takes the rows of an insert that are bad. The plan then ends with [`Rejects::notes_of`].
    pub rejects: Option<Arc<Rejects>>,
}

/// The queries of a write's rows, which run before those count. The rows are the new ones, or those of a `DELETE`.
#[derive(Default)]
pub(crate) struct Afterwards {
    pub rows: Vec<Arc<ChangedRows>>,
    /// Each `CHECK`, and the query of the first row that breaks it.
    pub checks: Vec<(String, LogicalPlan)>,
    pub returning: Option<Output>,
}

#[derive(Clone)]
pub(crate) enum Action {
    /// The plan gives the new table's rows.
    Create { replace: bool },
    /// The plan gives all rows of a table that takes the place of the one that was seen.
    Rewrite,
    /// The plan gives rows to add.
    Insert,
    /// The plan gives row ids, in which one may repeat.
    Delete,
    /// The plan gives the id of a row to remove or NULL, whether a row takes its place, and that row.
    /// A row id that repeats is an error, which shows the columns at `key`.
    /// If only some columns are `assigned`, each row takes its own place and has its old values in the others.
    Replace { key: Vec<usize>, assigned: Vec<usize> },
}

impl Action {
    /// Whether each row that it writes has the old row's values in these columns.
    pub fn keeps(&self, columns: &[usize]) -> bool {
        matches!(self, Self::Replace { assigned, .. } if !columns.iter().any(|it| assigned.contains(it)))
    }
}

/// A column's new type, for which the table is written anew, and its history's record with it.
pub(crate) struct Retype {
    pub target: Target,
    /// Each part as it will be, and the query that gives its rows.
    pub copies: Vec<(Subtable, Arc<Table>, LogicalPlan)>,
    /// If the column identifies rows: its name, and a query of each old value with its new one.
    pub identities: Option<(String, Box<LogicalPlan>)>,
}

pub(crate) struct Erase {
    pub target: Target,
    /// Gives the ids of the rows that match.
    pub rows: LogicalPlan,
    /// Gives the ids of a history's events that match, unless the condition has no meaning for them.
    pub events: Option<LogicalPlan>,
    /// The positions of the columns that tell whose row it is.
    pub identity: Vec<usize>,
    /// The values, by the positions of their columns, that the condition spells out for each row that it means.
    pub named: Vec<Vec<(usize, ScalarValue)>>,
}

/// The name of a computed column that goes by its position.
pub(crate) fn value_name(position: usize) -> String {
    format!("VALUE {position}")
}

pub(crate) fn numbered(values: impl IntoIterator<Item = Expr>) -> Vec<Expr> {
    values.into_iter().enumerate().map(|(position, value)| value.alias(value_name(position))).collect()
}
