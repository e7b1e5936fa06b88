//! Which tables a statement reads and writes, by name. It needs none of them to exist yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, Query, SetExpr, TableFactor};

use super::macros::expansion;
use super::validation::VALIDATORS;
use crate::catalog::{Entry, Snapshot, Table, key_of, tables_in};
use crate::common::{Result, fold_case};
use crate::formats;
use crate::syntax::{
    self, Intent, Node, RecentStatements, Statement, full_name, parse, query_of, select_from, simple_name,
    table_named, walk,
};

/// The tables and views that statements use, by their names in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableAccess {
    /// Those whose rows decide the outcome, through any view or macro. The table of an `UPDATE` is one, and so is
    /// the schema of what is written.
    pub reads: BTreeSet<String>,
    /// Those that are created, changed or dropped.
    pub writes: BTreeSet<String>,
    /// Those of `writes` that are created, altered or dropped. Macros and schemas are among both.
    pub defines: BTreeSet<String>,
    /// Those of `defines` that are dropped, and not created again.
    pub drops: BTreeSet<String>,
    /// The functions that are called, and the macros that do not exist yet.
    pub calls: BTreeSet<String>,
    /// Whether rules are checked. Those are rows of a table, so their subqueries may read more than `reads` has.
    pub has_rules: bool,
    /// For each view that is created, what a query of it would read.
    pub views: BTreeMap<String, BTreeSet<String>>,
}

/// Adds to `access`.
pub(crate) fn table_access(
    mut statement: Statement,
    snapshot: &Snapshot,
    recent: &RecentStatements,
    access: &mut TableAccess,
) -> Result<()> {
    use Statement::{AlterTable, CreateMacro, CreateSchema, CreateTable, CreateView, Drop, DropSchemas};
    let creates = matches!(statement, CreateTable(_) | CreateView(_) | CreateMacro(_) | CreateSchema { .. });
    let defines = creates || matches!(statement, AlterTable { .. } | Drop { .. } | DropSchemas { .. });
    let renamed = statement.new_table_name();
    for (name, intent) in statement.writes().into_iter().chain(renamed.iter().map(|it| (it, Intent::Append)))
    {
        let name = key_of(&name.value);
        access.defines.extend(defines.then(|| name.clone()));
        access.drops.remove(&name);
        access.drops.extend(matches!(statement, Drop { .. }).then(|| name.clone()));
        access.reads.extend((intent == Intent::Change && !creates).then(|| name.clone()));
        access.reads.extend(name.split_once('.').map(|(schema, _)| schema.into()));
        access.writes.insert(name);
    }
    if let Statement::Refresh { view: named, .. } = &statement {
        let is_meant =
            |table: &&Arc<Table>| named.as_ref().is_none_or(|it| key_of(&it.value) == key_of(&table.name));
        for table in tables_in(&snapshot.stored).filter(is_meant) {
            let Some(view) = &table.view else { continue };
            access.reads.extend(needs_of(&view.sql, snapshot).into_iter().chain([key_of(&table.name)]));
            access.writes.insert(key_of(&table.name));
        }
    }
    if let Statement::CreateView(view @ syntax::CreateView { is_materialized: false, .. }) = statement {
        let mut of_query = TableAccess::default();
        table_access(Statement::Query(view.query), snapshot, recent, &mut of_query)?;
        access.calls.extend(of_query.calls);
        access.has_rules |= of_query.has_rules;
        access.views.insert(key_of(&view.head.name.value), of_query.reads);
        return Ok(());
    }
    let screening = match &statement {
        Statement::Apply(apply) => Some(&apply.clauses.screening),
        Statement::CopyFrom(copy) => Some(&copy.screening),
        _ => None,
    };
    let mut named: Vec<_> =
        screening.and_then(|it| it.rules.as_ref()).map(|name| fold_case(&name.value)).into_iter().collect();
    access.has_rules |= !named.is_empty();
    loop {
        if let Statement::CreateView(view) = statement {
            statement = Statement::Query(view.query);
        }
        statement.walk(&mut expansion(snapshot))?;
        let mut defined = Vec::new();
        statement.walk(&mut |node| {
            note_names(node, &mut defined, &mut named, access);
            Ok(())
        })?;
        let next_view = std::iter::from_fn(|| named.pop()).find_map(|name| match snapshot.find(&name) {
            Some((_, Entry::View(view))) => access.reads.insert(key_of(&name)).then_some(view),
            _ => {
                access.reads.insert(key_of(&name));
                None
            }
        });
        let Some(view) = next_view else { return Ok(()) };
        statement = recent.parse(&view.sql)?.0;
    }
}

/// The keys of the tables and views that a materialized view reads. Of a query that is at fault, those before the fault.
pub(crate) fn needs_of(sql: &str, snapshot: &Snapshot) -> BTreeSet<String> {
    access_of_view(sql, snapshot).reads
}

/// Whether a materialized view calls the stored macro with this key, also through a view or another macro.
pub(crate) fn calls_macro(sql: &str, snapshot: &Snapshot, key: &str) -> bool {
    let mut without = snapshot.clone();
    matches!(without.stored.remove(key), Some(Entry::Macro(_)))
        && access_of_view(sql, &without).calls.contains(key)
}

fn access_of_view(sql: &str, snapshot: &Snapshot) -> TableAccess {
    let mut access = TableAccess::default();
    if let Ok((Statement::CreateView(view), _)) = parse(sql) {
        let (query, stored) = (Statement::Query(view.query), snapshot.without_temporary());
        _ = table_access(query, &stored, &RecentStatements::default(), &mut access);
    }
    access
}

/// `defined` has the `WITH` queries in sight.
fn note_names(node: Node, defined: &mut Vec<String>, named: &mut Vec<String>, access: &mut TableAccess) {
    match node {
        Node::Expr(Expr::Function(call)) => {
            access.calls.extend(full_name(&call.name).map(|name| key_of(&name.value)))
        }
        Node::Query(Query { with: Some(with), .. }) => {
            // Each sees only those before it, so it is walked here and then left empty.
            for definition in &mut with.cte_tables {
                let name = &definition.alias.name.value;
                defined.extend(with.recursive.then(|| name.clone()));
                let mut query = std::mem::replace(
                    &mut *definition.query,
                    query_of(SetExpr::Select(Box::new(select_from(Vec::new())))),
                );
                _ = walk(&mut query, &mut |node| {
                    note_names(node, defined, named, access);
                    Ok(())
                });
                defined.extend((!with.recursive).then(|| name.clone()));
            }
        }
        Node::QueryEnd(Query { with: Some(with), .. }) => {
            defined.truncate(defined.len() - with.cte_tables.len())
        }
        Node::Table(TableFactor::Table { name, args, .. }) => match (simple_name(name), args) {
            (Ok(name), None) if name.quote_style != Some('\'') && !defined.contains(&name.value) => {
                named.push(name.value.clone())
            }
            // Such as `validate` and `retired_keys`, which take the names of tables.
            (Ok(name), Some(call)) if formats::reader(&name.value).is_none() => {
                access.has_rules |= VALIDATORS.iter().any(|it| it.0 == name.value);
                named.extend(call.args.iter().filter_map(name_in))
            }
            _ => {}
        },
        _ => {}
    }
}

fn name_in(argument: &FunctionArg) -> Option<String> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(text))) => {
            text.value.clone().into_string().map(|it| fold_case(&it))
        }
        FunctionArg::Unnamed(FunctionArgExpr::Expr(name)) => table_named(name),
        _ => None,
    }
}
