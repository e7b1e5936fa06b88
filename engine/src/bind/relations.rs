//! The tables that a statement reads: stored ones, views, and those that exist for it alone.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableSource as PlanSource};
use datafusion::sql::sqlparser::ast::{
    CreateView, Ident, Query, SetExpr, Statement, TableAlias, TableFactor,
};

use super::planner::Planner;
use crate::catalog::{Entry, Scope, Snapshot, View};
use crate::common::{Error, Result, Source, SourceTable, fold_case};
use crate::formats::Note;
use crate::storage::TableSource;
use crate::syntax::{Command, MAX_NESTING, aliased_table, exceeded, parse_command, select_all};

impl Planner<'_> {
    /// Makes a source readable in this statement, and gives the item of `FROM` that reads it.
    pub fn add_relation(
        &self,
        source: Arc<dyn Source>,
        column_names: &[String],
        alias: Option<TableAlias>,
        default_alias: Ident,
    ) -> TableFactor {
        column_names.iter().for_each(|name| self.names.borrow_mut().declare(name));
        self.add_planned(provider_as_source(Arc::new(SourceTable(source))), alias, default_alias)
    }

    pub(super) fn add_plan(
        &self,
        plan: LogicalPlan,
        alias: Option<TableAlias>,
        default_alias: Ident,
    ) -> TableFactor {
        self.add_planned(Arc::new(PlannedView(plan)), alias, default_alias)
    }

    pub(super) fn add_planned(
        &self,
        relation: Arc<dyn PlanSource>,
        given_alias: Option<TableAlias>,
        default_alias: Ident,
    ) -> TableFactor {
        let name = self.table_uses.new_name();
        self.relations.borrow_mut().insert(name.clone(), relation);
        let default_alias = TableAlias { explicit: true, name: default_alias, columns: Vec::new(), at: None };
        aliased_table(Ident::with_quote('"', name).into(), given_alias.or(Some(default_alias)))
    }

    pub(super) fn relation(&self, name: &str) -> Result<Arc<dyn PlanSource>> {
        let own = self.relations.borrow().get(name).cloned();
        own.map_or_else(|| self.relation_in(self.snapshot, name), Ok)
    }

    pub(super) fn earlier_version(&self, name: &str, version: &ScalarValue) -> Result<Arc<dyn PlanSource>> {
        let number =
            version.to_string().parse().map_err(|_| Error::sql(format!("{version} is no version number")))?;
        if let Some((Scope::Temporary, entry)) = self.snapshot.find(name) {
            return Err(Error::sql(format!("{} is temporary, and so has no versions", entry.name())));
        }
        self.relation_in(&self.store.snapshot_at(number)?, name)
            .map_err(|error| error.context(format!("version {number}")))
    }

    fn relation_in(&self, snapshot: &Snapshot, name: &str) -> Result<Arc<dyn PlanSource>> {
        match snapshot.find(name) {
            Some((_, Entry::Table(table))) => {
                table.columns.iter().for_each(|column| self.names.borrow_mut().declare(&column.name));
                let source = TableSource::new(self.store.clone(), table.clone()).within(snapshot);
                let source = provider_as_source(Arc::new(SourceTable(Arc::new(source))));
                if matches!(self.outermost.find(name), Some((_, Entry::Table(usual))) if Arc::ptr_eq(usual, table))
                {
                    return Ok(source);
                }
                // An earlier version, or a table that a temporary one hides.
                let scan =
                    LogicalPlanBuilder::scan(TableReference::bare(self.table_uses.new_name()), source, None)?;
                Ok(Arc::new(PlannedView(scan.build()?)))
            }
            Some((scope, Entry::View(view))) => {
                let expanded = self.expand_view(snapshot, scope, view);
                let (plan, names) = expanded.map_err(|error| match self.enclosing_views.is_empty() {
                    true => error.without_position().context(format!("view {}", view.name)),
                    false => error,
                })?;
                names.iter().for_each(|name| self.names.borrow_mut().declare(name));
                Ok(Arc::new(PlannedView(plan)))
            }
            _ => Err(snapshot.not_found("table", &self.parsed.any_spelling(name))),
        }
    }

    /// A view's query, and its column names. A stored view means the same in every connection, so it sees
    /// nothing temporary.
    pub fn expand_view(
        &self,
        snapshot: &Snapshot,
        scope: Scope,
        view: &View,
    ) -> Result<(LogicalPlan, Vec<String>)> {
        let identity = (scope, view.name.clone());
        if self.enclosing_views.contains(&identity) {
            return Err(Error::sql(format!("view {} refers to itself", view.name)));
        }
        if self.enclosing_views.len() >= MAX_NESTING {
            return Err(exceeded("views within each other", MAX_NESTING));
        }
        let (command, parsed) = parse_command(&view.sql)?;
        let statement = if let Command::Sql(statement) = command { Some(*statement) } else { None };
        let Some(Statement::CreateView(definition)) = statement else {
            return Err(Error::sql("its stored definition is not a view's"));
        };
        let snapshot = if scope == Scope::Stored { &snapshot.without_temporary() } else { snapshot };
        let mut inner =
            Planner::new(self.session, self.store, snapshot, &parsed, &view.params, self.findings);
        inner.enclosing_views = self.enclosing_views.iter().cloned().chain([identity]).collect();
        inner.table_uses = self.table_uses.clone();
        inner.outermost = self.outermost;
        if only_renames(&definition.query) {
            inner.intake = self.intake.clone();
        }
        inner.view_query(definition)
    }

    fn view_query(&self, view: CreateView) -> Result<(LogicalPlan, Vec<String>)> {
        let (plan, mut names) = self.named_query(*view.query)?;
        names.truncate(own_width(&plan));
        if view.columns.len() > names.len() {
            return Err(Error::sql(format!("view {} names more columns than its query has", view.name)));
        }
        names
            .iter_mut()
            .zip(&view.columns)
            .for_each(|(name, column)| *name = self.parsed.spelling(&column.name));
        let columns = plan.schema().columns();
        let notes = columns[names.len()..].iter().map(|note| note.name.clone());
        let folded: Vec<_> = names.iter().map(|name| fold_case(name)).chain(notes).collect();
        if columns.iter().map(|column| &column.name).eq(&folded) {
            return Ok((plan, names));
        }
        let renamed = columns.into_iter().zip(folded).map(|(column, name)| Expr::Column(column).alias(name));
        Ok((LogicalPlanBuilder::from(plan).project(renamed)?.build()?, names))
    }
}

/// The number of a plan's columns, without a reader's notes.
pub(super) fn own_width(plan: &LogicalPlan) -> usize {
    plan.schema().fields().iter().take_while(|field| !Note::is_name(field.name())).count()
}

/// Whether a view is only another name for a table or a file, as an external table is.
fn only_renames(query: &Query) -> bool {
    let SetExpr::Select(select) = &*query.body else { return false };
    let source = select.from.first().map(|first| &first.relation);
    source.is_some_and(|source| {
        matches!(source, TableFactor::Table { .. }) && *query == select_all(source.clone())
    })
}

/// DataFusion puts the plan in the place of each scan.
struct PlannedView(LogicalPlan);

impl PlanSource for PlannedView {
    fn schema(&self) -> SchemaRef {
        self.0.schema().inner().clone()
    }

    fn get_logical_plan(&self) -> Option<Cow<'_, LogicalPlan>> {
        Some(Cow::Borrowed(&self.0))
    }
}
