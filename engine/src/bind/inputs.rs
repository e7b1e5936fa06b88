//! What `resolve` hands to the binder: all that a statement needs from outside.

use std::sync::Arc;

use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::TableSource;
use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, TableAlias, TableFactor, Value};

use crate::common::{Params, Source, SourceTable};
use crate::syntax::{Spellings, Statement};

/// A statement without macros, in which each item of `FROM` that reads from outside is a [`handle`].
/// An item that still has a name reads a `WITH` query.
pub(crate) struct Resolved {
    pub statement: Statement,
    /// As it was written, which a view stores.
    pub sql: String,
    pub inputs: Vec<Input>,
    /// The file of `COPY ... FROM`, or the view that `CREATE VIEW` defines.
    pub subject: Option<TableFactor>,
    /// Those of `VALIDATE WITH`.
    pub rules: RuleSet,
}

/// The item of `FROM` that reads the input at this position. No text parses as one.
pub(crate) fn handle(position: usize, alias: TableAlias) -> TableFactor {
    TableFactor::TableFunction {
        expr: Expr::value(Value::Number(position.to_string(), false)),
        alias: Some(alias),
    }
}

pub(super) fn position_of(handle: &TableFactor) -> Option<usize> {
    let TableFactor::TableFunction { expr, .. } = handle else { return None };
    expr.to_string().parse().ok()
}

pub(crate) enum Input {
    Rows {
        source: Arc<dyn TableSource>,
        /// Of the first columns, as they were declared. Any others are the engine's own.
        names: Vec<String>,
        /// Set for a table as the statement's snapshot has it. DataFusion takes two scans of one name for the same rows.
        table: Option<String>,
        is_file: bool,
    },
    View(Box<ViewQuery>),
    Validation(Box<Validation>),
    /// `SUMMARIZE` of this query.
    Summary(Box<Query>),
}

impl Input {
    pub fn of(source: Arc<dyn Source>, names: Vec<String>, table: Option<String>, is_file: bool) -> Self {
        Self::Rows { source: provider_as_source(Arc::new(SourceTable(source))), names, table, is_file }
    }
}

pub(crate) struct ViewQuery {
    pub name: String,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
    pub spellings: Spellings,
    pub params: Params,
}

/// A call of `validate` or `validation_summary`.
pub(crate) struct Validation {
    pub source: TableFactor,
    pub rules: RuleSet,
    pub output: ValidationOutput,
}

#[derive(Clone, Copy)]
pub(crate) enum ValidationOutput {
    Rows,
    Summary { fails: bool },
}

#[derive(Default)]
pub(crate) struct RuleSet {
    pub rules: Vec<Rule>,
    /// What their conditions call the source.
    pub subject: String,
}

pub(crate) struct Rule {
    pub name: String,
    /// True for a bad row.
    pub condition: Expr,
    /// The condition as it was written.
    pub text: String,
    pub message: Option<String>,
}
