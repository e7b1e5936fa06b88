//! `CREATE TABLE`, `CREATE VIEW` and `CREATE MACRO`.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use datafusion::sql::sqlparser::ast::{
    CreateTable, CreateTableOptions, CreateView, MacroArg, MacroDefinition, ObjectName,
};

use super::context::{Context, refuse_clauses};
use super::definition::declared_table;
use super::outcome::Outcome;
use super::target::{Target, check_writable};
use super::write::{Action, Write};
use crate::bind::prepare_macro;
use crate::catalog::{Entry, Macro, Scope, Snapshot, Table, View};
use crate::common::{Error, Params, Result, fold_case};
use crate::storage::Written;
use crate::syntax::simple_name;

/// Where a new entry goes, and what happens if its name is taken.
struct Slot<'a> {
    name: &'a ObjectName,
    kind: &'static str,
    temporary: bool,
    or_replace: bool,
    if_not_exists: bool,
}

impl Slot<'_> {
    /// The scope and the declared name, or `None` if the entry that is there should stay.
    fn claim(&self, context: &Context, snapshot: &Snapshot) -> Result<Option<(Scope, String)>> {
        let scope = if self.temporary { Scope::Temporary } else { Scope::Stored };
        check_writable(context, scope)?;
        let name = context.parsed.spelling(simple_name(self.name)?);
        match snapshot.find_in(scope, &name) {
            Some(_) if self.if_not_exists => Ok(None),
            Some(entry) if !self.or_replace || entry.kind() != self.kind => {
                Err(Error::sql(format!("{} {} already exists", entry.kind(), entry.name())))
            }
            _ => Ok(Some((scope, name))),
        }
    }
}

pub(super) fn table(context: &Context, snapshot: &Snapshot, statement: CreateTable) -> Result<Option<Write>> {
    let CreateTable { temporary, or_replace, if_not_exists, .. } = statement;
    let understood = CreateTableBuilder::new(statement.name.clone())
        .temporary(temporary)
        .or_replace(or_replace)
        .if_not_exists(if_not_exists)
        .columns(statement.columns.clone())
        .constraints(statement.constraints.clone())
        .query(statement.query.clone());
    refuse_clauses(
        "CREATE TABLE",
        &[
            ("both constraints and a query", !statement.constraints.is_empty() && statement.query.is_some()),
            ("both a column list and a query", !statement.columns.is_empty() && statement.query.is_some()),
            ("storage or other options", understood.build() != statement),
        ],
    )?;
    let slot = Slot { name: &statement.name, kind: "table", temporary, or_replace, if_not_exists };
    let Some((scope, name)) = slot.claim(context, snapshot)? else { return Ok(None) };
    let (plan, table) = match statement.query {
        Some(query) => {
            let (plan, names) = context.planner(snapshot).named_query(*query)?;
            let columns = context
                .named_fields(&plan, &names)?
                .iter()
                .map(|field| context.column_from(field))
                .collect::<Result<_>>()?;
            (plan, Table::new(name, columns)?)
        }
        None => (LogicalPlanBuilder::empty(false).build()?, declared_table(context, name, &statement)?),
    };
    let table = Arc::new(table);
    let target = Target { scope, seen: table.clone(), table, alias: simple_name(&statement.name)?.clone() };
    Ok(Some(Write { target, action: Action::Create { replace: or_replace }, plan }))
}

pub(super) fn view(context: &Context, snapshot: &Snapshot, statement: CreateView) -> Result<Outcome> {
    let CreateView { temporary, or_replace, if_not_exists, .. } = statement;
    refuse_clauses(
        "CREATE VIEW",
        &[
            ("MATERIALIZED", statement.materialized),
            (
                "options",
                statement.options != CreateTableOptions::None
                    || statement.or_alter
                    || statement.secure
                    || !statement.cluster_by.is_empty()
                    || statement.comment.is_some()
                    || statement.with_no_schema_binding
                    || statement.copy_grants
                    || statement.to.is_some()
                    || statement.params.is_some(),
            ),
            (
                "column types or options",
                statement.columns.iter().any(|column| column.data_type.is_some() || column.options.is_some()),
            ),
        ],
    )?;
    let slot = Slot { name: &statement.name, kind: "view", temporary, or_replace, if_not_exists };
    let Some((scope, name)) = slot.claim(context, snapshot)? else { return Ok(Outcome::Done) };
    let params = if temporary { context.params.clone() } else { Params::new() };
    let view = Arc::new(View { name, sql: context.parsed.sql.clone(), params });
    // Planned as it will be used, which also finds a view that would refer to itself.
    let snapshot_with_view = snapshot.with(scope, Entry::View(view.clone()));
    let names = context.planner(snapshot).expand_view(&snapshot_with_view, scope, &view)?.1;
    for (position, name) in names.iter().enumerate() {
        if names[..position].iter().any(|earlier| fold_case(earlier) == fold_case(name)) {
            return Err(Error::sql(format!("view {} has two columns named {name}", view.name)));
        }
    }
    context.transaction.create(scope, Entry::View(view), Written::default(), or_replace)?;
    Ok(Outcome::Done)
}

pub(super) fn scalar_macro(
    context: &Context,
    snapshot: &Snapshot,
    name: &ObjectName,
    arguments: Option<Vec<MacroArg>>,
    definition: MacroDefinition,
    or_replace: bool,
    temporary: bool,
) -> Result<Outcome> {
    let arguments = arguments.unwrap_or_default();
    let MacroDefinition::Expr(mut body) = definition else { return Err(Error::unsupported("a table macro")) };
    refuse_clauses(
        "CREATE MACRO",
        &[("a default", arguments.iter().any(|argument| argument.default_expr.is_some()))],
    )?;
    if !temporary {
        return Err(Error::sql("macros are not stored; write CREATE TEMPORARY MACRO"));
    }
    let slot = Slot { name, kind: "macro", temporary, or_replace, if_not_exists: false };
    if let Some((scope, name)) = slot.claim(context, snapshot)? {
        prepare_macro(&mut body, snapshot)?;
        let parameters = arguments.into_iter().map(|argument| argument.name.value).collect();
        let entry = Entry::Macro(Arc::new(Macro { name, parameters, body }));
        context.transaction.create(scope, entry, Written::default(), or_replace)?;
    }
    Ok(Outcome::Done)
}
