//! A statement as it was written. Its names are case-folded, and mean nothing yet.

use std::time::Duration;

use datafusion::sql::sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation, ColumnDef, Expr, Ident, ObjectName, Query,
    RenameTableNameKind, Select, TableConstraint, TableFactor, TableWithJoins,
};

use super::build::{full_name, is_qualified};
use super::caps::Cap;
use super::walk::{Node, walk};
use crate::common::Result;

#[derive(Clone)]
pub(crate) enum Statement {
    Query(Box<Query>),
    Describe(Box<Query>),
    Explain {
        statement: Box<Statement>,
        analyze: bool,
        verbose: bool,
    },
    Show(Show),
    /// A write after `WITH`. Of the query, only that clause counts.
    With(Box<Query>, Box<Statement>),
    /// A write, and the select list of its `RETURNING`.
    Returning(Box<Statement>, Box<Select>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    Truncate(Ident),
    Apply(Box<Apply>),
    Withdraw {
        table: Ident,
        moment: Box<Expr>,
    },
    Restore {
        table: Ident,
        version: Box<Expr>,
    },
    Erase {
        table: TargetName,
        condition: Box<Expr>,
    },
    CopyFrom(Box<CopyFrom>),
    CopyTo {
        query: Box<Query>,
        file: CopyFile,
    },
    CreateTable(CreateTable),
    CreateView(CreateView),
    /// Of one materialized view, or of all.
    Refresh {
        view: Option<Ident>,
        is_full: bool,
    },
    CreateMacro(CreateMacro),
    CreateSchema {
        name: Ident,
        if_not_exists: bool,
    },
    DropSchemas {
        names: Vec<Ident>,
        if_exists: bool,
        /// With all that they hold.
        cascade: bool,
    },
    AlterTable {
        table: Ident,
        if_exists: bool,
        operations: Vec<AlterTableOperation>,
    },
    Drop {
        kind: &'static str,
        names: Vec<Ident>,
        if_exists: bool,
        /// With the materialized views that need them.
        cascade: bool,
    },
    Control(Control),
    Vacuum {
        retention: Duration,
    },
}

/// What a statement does to a table. Several may append to one at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Intent {
    Append,
    Change,
}

impl Statement {
    /// The tables, views, macros and schemas that it creates, changes or drops.
    pub fn writes(&self) -> Vec<(&Ident, Intent)> {
        let changed = match self {
            Self::Query(_) | Self::Describe(_) | Self::Show(_) | Self::CopyTo { .. } => Vec::new(),
            Self::Control(_) | Self::Vacuum { .. } => Vec::new(),
            Self::Explain { statement, .. } | Self::With(_, statement) | Self::Returning(statement, _) => {
                return statement.writes();
            }
            Self::Insert(insert) if insert.evolves || insert.on_conflict.is_some() => vec![&insert.table],
            Self::Insert(insert) => return vec![(&insert.table, Intent::Append)],
            Self::CopyFrom(copy) => {
                let rejects = copy.screening.rejects.iter().map(|name| (name, Intent::Change));
                return [(&copy.table, Intent::Append)].into_iter().chain(rejects).collect();
            }
            Self::Truncate(table) | Self::AlterTable { table, .. } => vec![table],
            Self::Withdraw { table, .. } | Self::Restore { table, .. } => vec![table],
            Self::Erase { table, .. } => vec![&table.name],
            Self::Update(update) => vec![&update.table.name],
            Self::Delete(delete) => vec![&delete.table.name],
            Self::Merge(merge) => vec![&merge.table.name],
            Self::Apply(apply) => {
                [&apply.table].into_iter().chain(&apply.clauses.screening.rejects).collect()
            }
            Self::CreateTable(CreateTable { head, .. })
            | Self::CreateView(CreateView { head, .. })
            | Self::CreateMacro(CreateMacro { head, .. }) => vec![&head.name],
            Self::CreateSchema { name, .. } => vec![name],
            Self::Refresh { view, .. } => view.iter().collect(),
            Self::Drop { names, .. } | Self::DropSchemas { names, .. } => names.iter().collect(),
        };
        changed.into_iter().map(|name| (name, Intent::Change)).collect()
    }

    /// What `RENAME TO` calls its table, which stays in its schema unless the new name has one.
    pub fn new_table_name(&self) -> Option<Ident> {
        let Self::AlterTable { table, operations, .. } = self else { return None };
        let new = operations.iter().rev().find_map(|operation| match operation {
            AlterTableOperation::RenameTable {
                table_name: RenameTableNameKind::As(name) | RenameTableNameKind::To(name),
            } => full_name(name).ok(),
            _ => None,
        })?;
        let schema = table.value.split_once('.').filter(|_| !is_qualified(&new));
        Some(schema.map_or(new.clone(), |(schema, _)| Ident::new(format!("{schema}.{}", new.value))))
    }

    /// Visits each query and expression that it computes. A view's query and a column's default are only stored.
    pub fn walk(&mut self, visit: &mut dyn FnMut(Node) -> Result<()>) -> Result<()> {
        match self {
            Self::Query(query) | Self::Describe(query) => walk(query, visit),
            Self::With(head, statement) => {
                visit(Node::Query(head))?;
                walk(&mut head.with, visit)?;
                statement.walk(visit)?;
                visit(Node::QueryEnd(head))
            }
            Self::Returning(statement, select) => statement.walk(visit).and_then(|()| walk(select, visit)),
            Self::Insert(insert) => walk(&mut insert.source, visit),
            Self::Explain { statement, .. } => statement.walk(visit),
            Self::CreateTable(CreateTable { query, .. }) => walk(query, visit),
            Self::Update(update) => walk(&mut update.from, visit),
            Self::Delete(delete) => walk(&mut delete.using, visit),
            Self::Merge(merge) => walk(&mut merge.source, visit),
            Self::Apply(apply) => walk(&mut apply.source, visit),
            Self::CopyTo { query, .. } => walk(query, visit),
            _ => Ok(()),
        }?;
        match self {
            Self::Explain { .. } => Ok(()),
            other => other.expressions().into_iter().try_for_each(|expr| walk(expr, visit)),
        }
    }

    /// Those that stand outside any query.
    pub fn expressions(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Update(update) => values(&mut update.assignments).chain(&mut update.condition).collect(),
            Self::Insert(insert) => match &mut insert.on_conflict {
                Some(OnConflict { action: MergeAction::Update(assignments), condition, .. }) => {
                    values(assignments).chain(condition).collect()
                }
                _ => Vec::new(),
            },
            Self::Delete(delete) => delete.condition.iter_mut().collect(),
            Self::Merge(merge) => {
                let mut all = vec![&mut merge.on];
                for MergeClause { condition, action, .. } in &mut merge.clauses {
                    all.extend(condition);
                    match action {
                        MergeAction::Update(assignments) => all.extend(values(assignments)),
                        MergeAction::Insert { values, .. } => all.extend(values),
                        _ => {}
                    }
                }
                all
            }
            Self::Apply(apply) => {
                let Clauses { sequence, delete_when, as_of, .. } = &mut apply.clauses;
                sequence.iter_mut().chain(delete_when).chain(as_of).collect()
            }
            Self::Withdraw { moment: value, .. }
            | Self::Restore { version: value, .. }
            | Self::Erase { condition: value, .. } => vec![&mut **value],
            Self::CopyFrom(copy) => copy.file.expressions(),
            Self::CopyTo { file, .. } => file.expressions(),
            Self::CreateMacro(definition) => vec![&mut *definition.body],
            Self::AlterTable { operations, .. } => operations.iter_mut().filter_map(conversion).collect(),
            _ => Vec::new(),
        }
    }
}

fn values(assignments: &mut [Assignment]) -> impl Iterator<Item = &mut Expr> {
    assignments.iter_mut().map(|assignment| &mut assignment.value)
}

fn conversion(operation: &mut AlterTableOperation) -> Option<&mut Expr> {
    match operation {
        AlterTableOperation::AlterColumn { op: AlterColumnOperation::SetDataType { using, .. }, .. } => {
            using.as_mut()
        }
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Control {
    Begin,
    Commit,
    Rollback,
}

#[derive(Clone)]
pub(crate) enum Show {
    /// Of one schema, or of all.
    Tables(Option<Ident>),
    Schemas,
    Versions,
    Functions,
    MaterializedViews,
    Columns(Ident),
    Create(Ident),
}

/// What each `CREATE` starts with.
#[derive(Clone)]
pub(crate) struct Create {
    pub name: Ident,
    pub temporary: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
}

/// It has either columns or a query.
#[derive(Clone)]
pub(crate) struct CreateTable {
    pub head: Create,
    pub columns: Vec<ColumnDef>,
    pub constraints: Vec<TableConstraint>,
    pub query: Option<Box<Query>>,
}

#[derive(Clone)]
pub(crate) struct CreateView {
    pub head: Create,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
    /// It was written as `CREATE EXTERNAL TABLE`.
    pub is_external: bool,
    pub is_materialized: bool,
}

#[derive(Clone)]
pub(crate) struct CreateMacro {
    pub head: Create,
    pub parameters: Vec<Ident>,
    pub body: Box<Expr>,
}

#[derive(Clone)]
pub(crate) struct Insert {
    pub table: Ident,
    pub alias: Ident,
    pub columns: Vec<ObjectName>,
    pub by_name: bool,
    /// It says `WITH SCHEMA EVOLUTION`.
    pub evolves: bool,
    /// `None` for `DEFAULT VALUES`.
    pub source: Option<Box<Query>>,
    pub on_conflict: Option<OnConflict>,
}

#[derive(Clone)]
pub(crate) struct OnConflict {
    /// Empty for any of the table's.
    pub key: Vec<ObjectName>,
    /// `ByName` for `INSERT OR REPLACE`.
    pub action: MergeAction,
    pub condition: Option<Expr>,
}

/// The table that a statement changes, and what it calls it.
#[derive(Clone)]
pub(crate) struct TargetName {
    pub name: Ident,
    pub alias: Ident,
}

#[derive(Clone)]
pub(crate) struct Assignment {
    pub column: ObjectName,
    pub value: Expr,
}

#[derive(Clone)]
pub(crate) struct Update {
    pub table: TargetName,
    pub assignments: Vec<Assignment>,
    pub from: Vec<TableWithJoins>,
    pub condition: Option<Expr>,
}

#[derive(Clone)]
pub(crate) struct Delete {
    pub table: TargetName,
    pub using: Vec<TableWithJoins>,
    pub condition: Option<Expr>,
}

#[derive(Clone)]
pub(crate) struct Merge {
    pub table: TargetName,
    pub evolves: bool,
    pub source: TableFactor,
    pub on: Expr,
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone)]
pub(crate) struct MergeClause {
    pub rows: Match,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

/// Which sides of a `MERGE` have a row.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Match {
    Both,
    SourceOnly,
    TargetOnly,
}

#[derive(Clone)]
pub(crate) enum MergeAction {
    Nothing,
    Delete,
    /// `UPDATE SET *` or `INSERT *`.
    ByName,
    Update(Vec<Assignment>),
    Insert {
        columns: Vec<ObjectName>,
        values: Vec<Expr>,
    },
}

#[derive(Clone)]
pub(crate) struct CopyFrom {
    pub table: Ident,
    pub columns: Vec<ObjectName>,
    pub file: CopyFile,
    pub screening: Screening,
}

#[derive(Clone)]
pub(crate) struct CopyFile {
    pub path: Box<Expr>,
    pub options: Vec<(Ident, Expr)>,
}

impl CopyFile {
    fn expressions(&mut self) -> Vec<&mut Expr> {
        self.options.iter_mut().map(|(_, value)| value).chain([&mut *self.path]).collect()
    }
}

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

#[derive(Clone)]
pub(crate) struct Apply {
    /// `EXPLAIN APPLY`, which writes nothing.
    pub is_preview: bool,
    pub is_snapshot: bool,
    pub evolves: bool,
    pub table: Ident,
    pub source: TableFactor,
    pub keys: Vec<Ident>,
    pub clauses: Clauses,
}

#[derive(Clone, Default)]
pub(crate) struct Clauses {
    pub ignores_nulls: bool,
    pub delete_when: Option<Expr>,
    pub sequence: Vec<Expr>,
    pub as_of: Option<Expr>,
    pub scope: Vec<Ident>,
    pub has_scope: bool,
    pub max_delete: Option<Cap>,
    pub max_change: Option<Cap>,
    pub allows_empty: bool,
    /// It says `ON CONFLICT REPLACE`.
    pub replaces: bool,
    pub columns: Selection,
    pub is_type_1: bool,
    pub tracked: Option<Selection>,
    pub screening: Screening,
}

/// Some columns, or all but some.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub names: Vec<Ident>,
    pub only_these: bool,
}
