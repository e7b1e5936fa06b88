//! `CREATE`, `DROP` and `SHOW`.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::Ident;

use super::definition::declared_table;
use crate::bind::binder::Binder;
use crate::bind::plan::{Action, Listing, Plan, Target, Write};
use crate::catalog::{Entry, Macro, Persistence, Table, View};
use crate::common::{Error, Params, Result, fold_case};
use crate::syntax::{Create, CreateMacro, CreateTable, Show, is_external_table, to_sql};

impl Binder<'_> {
    /// Where a new entry of this kind goes and its name there, or `None` if the one that is there should stay.
    pub fn claim(&self, head: &Create, kind: &str) -> Result<Option<(Persistence, String)>> {
        let usual = if head.temporary { Persistence::Temporary } else { Persistence::Stored };
        let (persistence, name) = self.new_name(&head.name, usual)?;
        match self.snapshot.find_in(persistence, &name) {
            Some(_) if head.if_not_exists => Ok(None),
            Some(entry) if !head.or_replace || entry.kind() != kind => {
                Err(Error::sql(format!("{} {} already exists", entry.kind(), entry.name())))
            }
            _ => Ok(Some((persistence, name))),
        }
    }

    pub(super) fn create_table(&self, statement: &CreateTable) -> Result<Plan> {
        let Some((persistence, name)) = self.claim(&statement.head, "table")? else {
            return Ok(Plan::Nothing);
        };
        let (mut table, plan) = match &statement.query {
            Some(query) => {
                let rows = self.query(query, None)?;
                self.note_guesses(&rows);
                let columns =
                    rows.fields()?.iter().map(|field| self.column_from(field)).collect::<Result<_>>()?;
                (Table::new(name, columns)?, rows.plan)
            }
            None => (declared_table(self, name, statement)?, LogicalPlanBuilder::empty(false).build()?),
        };
        if let Some(Entry::Table(replaced)) = self.snapshot.find_in(persistence, &table.name) {
            table.inherited_key = replaced.next_key();
            if replaced.history.is_some() {
                self.notice(format!(
                    "the history that APPLY kept in {} ends here; RESTORE TABLE can bring it back",
                    table.name
                ));
            }
        }
        let table = Arc::new(table);
        let target = Target { persistence, seen: table.clone(), table };
        Ok(Write {
            target,
            action: Action::Create { replace: statement.head.or_replace },
            plan,
            rejects: None,
        }
        .into())
    }

    /// Makes one of a plan's rows, or replaces it.
    pub fn temporary_table(&self, name: &str, plan: LogicalPlan) -> Result<Plan> {
        if name.is_empty() || name.contains('.') {
            return Err(Error::sql(format!(
                "a temporary table needs a name without a schema, and not {name:?}"
            )));
        } else if let Some(other @ (Entry::View(_) | Entry::Macro(_))) =
            self.snapshot.find_in(Persistence::Temporary, name)
        {
            return Err(Error::sql(format!("{} {} already exists", other.kind(), other.name())));
        }
        let columns =
            plan.schema().fields().iter().map(|field| self.column_from(field)).collect::<Result<_>>()?;
        let table = Arc::new(Table::new(name.into(), columns)?);
        let target = Target { persistence: Persistence::Temporary, seen: table.clone(), table };
        Ok(Write { target, action: Action::Create { replace: true }, plan, rejects: None }.into())
    }

    /// Only a temporary view keeps the values of its parameters.
    pub fn view_entry(&self, persistence: Persistence, name: String, sql: &str) -> Entry {
        let params = if persistence == Persistence::Temporary { self.params.clone() } else { Params::new() };
        Entry::View(Arc::new(View { name, sql: sql.into(), params }))
    }

    pub(super) fn create_view(&self, head: &Create, sql: &str) -> Result<Plan> {
        let create = |(persistence, name)| Plan::Create {
            persistence,
            entry: self.view_entry(persistence, name, sql),
            replace: head.or_replace,
        };
        Ok(self.claim(head, "view")?.map_or(Plan::Nothing, create))
    }

    /// Its query is bound when it is refreshed, the first time too.
    pub(super) fn create_materialized(&self, head: &Create, sql: &str) -> Result<Plan> {
        match self.claim(head, "materialized view")? {
            Some((Persistence::Stored, name)) => Ok(Plan::CreateMaterialized { name, sql: sql.into() }),
            Some(_) => Err(Error::sql("a materialized view cannot be temporary").at(head.name.span)),
            None => Ok(Plan::Nothing),
        }
    }

    pub(super) fn materialized_key(&self, name: &Ident) -> Result<String> {
        let kind = "materialized view";
        let stored = self.snapshot.find_in(Persistence::Stored, &name.value);
        match stored.or_else(|| self.snapshot.find(&name.value).map(|(_, entry)| entry)) {
            Some(entry) if entry.kind() == kind => Ok(entry.key()),
            Some(other) => Err(Error::sql(format!("{} is a {}, not a {kind}", other.name(), other.kind()))),
            None => Err(self.snapshot.not_found(kind, &self.spellings.of(name)).at(name.span)),
        }
    }

    pub(super) fn create_macro(&self, CreateMacro { head, parameters, body }: &CreateMacro) -> Result<Plan> {
        let Some((persistence, name)) = self.claim(head, "macro")? else { return Ok(Plan::Nothing) };
        let parameters = parameters.iter().map(|name| name.value.clone()).collect();
        let body = to_sql(body)?;
        let definition = Macro { name, parameters, body, parsed: Default::default() };
        Ok(Plan::Create { persistence, entry: Entry::Macro(Arc::new(definition)), replace: head.or_replace })
    }

    pub(super) fn drop(&self, kind: &str, names: &[Ident], if_exists: bool, cascade: bool) -> Result<Plan> {
        let is_table = |entry: &Entry| match entry {
            Entry::View(view) => is_external_table(&view.sql),
            _ => false,
        };
        let mut dropped = Vec::new();
        for name in names.iter().map(|name| self.spellings.of(name)) {
            match self.snapshot.find(&name) {
                Some((persistence, entry)) if entry.kind() == kind || kind == "table" && is_table(entry) => {
                    dropped.push((persistence, entry.key()))
                }
                Some((_, other)) => {
                    return Err(Error::sql(format!("{} is a {}, not a {kind}", other.name(), other.kind())));
                }
                None if if_exists => {}
                None => return Err(self.snapshot.not_found(kind, &name)),
            }
        }
        Ok(Plan::Drop { entries: dropped, cascade })
    }

    pub(super) fn show(&self, what: &Show) -> Result<Listing> {
        Ok(match what {
            Show::Tables(Some(schema))
                if self.snapshot.schema_names().all(|it| fold_case(it) != schema.value) =>
            {
                return Err(self.no_schema(&schema.value).at(schema.span));
            }
            Show::Tables(schema) => Listing::Tables(schema.as_ref().map(|it| it.value.clone())),
            Show::Schemas => Listing::Schemas,
            Show::Versions => Listing::Versions,
            Show::Functions => Listing::Functions,
            Show::MaterializedViews => Listing::MaterializedViews,
            // `resolve` has made a query of a view.
            Show::Columns(name) => Listing::Columns(self.target(name)?.table),
            Show::Create(name) => match self.snapshot.find(&name.value) {
                None | Some((_, Entry::Macro(_))) => {
                    return Err(self.snapshot.not_found("table", &self.spellings.of(name)).at(name.span));
                }
                Some((persistence, entry)) => Listing::Create(persistence, entry.clone()),
            },
        })
    }
}
