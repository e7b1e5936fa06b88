//! The items of `FROM`: tables, views, files and table functions.

use std::sync::Arc;

use datafusion::catalog::TableFunctionArgs;
use datafusion::common::ScalarValue;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::lit;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, TableFactor, TableVersion, Value,
};

use super::intake::Intake;
use super::macros::expansion;
use super::records::RECORDS;
use super::resolver::Resolver;
use super::table_changes::{TABLE_CHANGES, table_changes};
use super::validation::VALIDATORS;
use crate::bind::{Binder, Input, ViewQuery};
use crate::catalog::{Entry, Persistence, Snapshot, View};
use crate::common::{Error, INFORMATION_SCHEMA, Result, fold_case};
use crate::formats::{self, FileKind, OpenedFiles, Options};
use crate::storage::TableSource;
use crate::syntax::{
    MAX_NESTING, RecentStatements, SUMMARIZE, Statement, alias, alias_of, aliased_table, exceeded, named,
    quoted, simple_name, walk, without_moment,
};

impl Resolver<'_> {
    pub fn table(&mut self, item: &mut TableFactor, intake: Option<Intake>) -> Result<()> {
        let item = without_moment(item);
        let given = alias_of(item).cloned();
        let intake =
            intake.map(|it| it.before_renaming(given.iter().flat_map(|it| &it.columns).map(|it| &it.name)));
        let (name, arguments, version) = match item {
            TableFactor::Table { name, args, version, .. } => {
                (simple_name(name)?, args.as_ref(), version.as_ref())
            }
            TableFactor::Derived { subquery, .. } => return self.query(subquery, intake),
            TableFactor::Unpivot { table, .. } => return self.table(table, None),
            TableFactor::Pivot { .. } => return self.pivot(item),
            _ => return Ok(()),
        };
        self.count_uses(1)?;
        let is_parameter = name.quote_style.is_none() && name.value.starts_with(['$', '?']);
        let is_path = (is_parameter || name.quote_style == Some('\'')) && arguments.is_none();
        let definition =
            self.definition_of(name).filter(|_| !is_path && arguments.is_none() && version.is_none());
        let mut default_name = &*name.value;
        let input = match (definition, arguments, version) {
            (Some(position), ..) => {
                let copy = quoted(&self.read_definition(position, intake)?);
                *item = aliased_table(copy.into(), given.or(Some(alias(default_name, []))));
                return Ok(());
            }
            (_, Some(call), _) => self.table_function(&name.value, &call.args, intake),
            (.., Some(TableVersion::VersionAsOf(number))) => {
                self.earlier_version(name, self.binder.version_number(number)?, intake)
            }
            _ if is_path => {
                let parameter = || {
                    self.binder
                        .constant(&Expr::Value(Value::Placeholder(name.value.clone()).with_span(name.span)))
                };
                let path = if is_parameter { parameter()?.to_string() } else { name.value.clone() };
                FileKind::of_path(&path).and_then(|kind| {
                    default_name = kind.reader();
                    kind.open(self.reader_options(kind.reader(), path.into(), intake)).map(files)
                })
            }
            _ => match name.value.split_once('.') {
                Some((INFORMATION_SCHEMA, view)) if self.binder.snapshot.find(&name.value).is_none() => {
                    self.information_schema(view)
                }
                _ => self.entry(self.binder.snapshot, name, intake),
            },
        };
        let input = input.map_err(|error| error.at(name.span))?;
        *item = self.add(input, given.unwrap_or_else(|| alias(default_name, [])));
        Ok(())
    }

    fn earlier_version(&mut self, name: &Ident, number: u64, intake: Option<Intake>) -> Result<Input> {
        if let Some((Persistence::Temporary, entry)) = self.binder.snapshot.find(&name.value) {
            return Err(Error::sql(format!("{} is temporary, and so has no versions", entry.name())));
        }
        self.found.reads_past = true;
        let snapshot = self.binder.store.snapshot_at(number)?;
        self.entry(&snapshot, name, intake).map_err(|error| error.context(format!("version {number}")))
    }

    pub fn entry(&mut self, snapshot: &Snapshot, name: &Ident, intake: Option<Intake>) -> Result<Input> {
        match snapshot.find(&name.value) {
            Some((_, Entry::Table(table))) => {
                // It may be an earlier version, or a table that a temporary one hides.
                let is_usual = matches!(self.outermost.find(&name.value), Some((_, Entry::Table(usual))) if Arc::ptr_eq(usual, table));
                let source = TableSource::new(self.binder.store.clone(), table.clone()).within(snapshot);
                let names = table.columns.iter().map(|column| column.name.clone()).collect();
                Ok(Input::of(Arc::new(source), names, is_usual.then(|| fold_case(&table.name)), false))
            }
            Some((persistence, Entry::View(view))) => {
                self.view(snapshot, persistence, view, intake).map_err(|error| {
                    match self.enclosing_views.is_empty() {
                        true => error.without_position().context(format!("view {}", view.name)),
                        false => error,
                    }
                })
            }
            _ => Err(snapshot.not_found("table", &self.binder.spellings.of(name))),
        }
    }

    /// A stored view means the same in every connection, so it sees nothing temporary.
    pub fn view(
        &mut self,
        snapshot: &Snapshot,
        persistence: Persistence,
        view: &View,
        intake: Option<Intake>,
    ) -> Result<Input> {
        let identity = (persistence, view.name.clone());
        if self.enclosing_views.contains(&identity) {
            return Err(Error::sql(format!("view {} refers to itself", view.name)));
        } else if self.enclosing_views.len() >= MAX_NESTING {
            return Err(exceeded("views within each other", MAX_NESTING));
        }
        let parsed = RecentStatements::of(self.binder.session).parse(&view.sql)?;
        let (Statement::CreateView(mut definition), spellings) = parsed else {
            return Err(Error::sql("its stored definition is not a view's"));
        };
        let snapshot =
            if persistence == Persistence::Stored { &snapshot.without_temporary() } else { snapshot };
        walk(&mut definition.query, &mut expansion(snapshot))?;
        let mut inner = Resolver {
            binder: Binder { snapshot, spellings: &spellings, params: &view.params, ..self.binder.clone() },
            outermost: self.outermost,
            enclosing_views: self.enclosing_views.iter().cloned().chain([identity]).collect(),
            definitions: Vec::new(),
            found: self.found,
        };
        // The columns of an external table are those of its file.
        let new_names = definition.columns.iter().filter(|_| !definition.is_external);
        inner.query(&mut definition.query, intake.map(|intake| intake.before_renaming(new_names)))?;
        let name = view.name.clone();
        let params = view.params.clone();
        Ok(Input::View(Box::new(ViewQuery {
            name,
            columns: definition.columns,
            query: definition.query,
            spellings,
            params,
        })))
    }

    fn table_function(
        &mut self,
        name: &str,
        arguments: &[FunctionArg],
        intake: Option<Intake>,
    ) -> Result<Input> {
        if let Some(reader) = formats::reader(name) {
            let usage = || Error::sql(format!("{name} takes a path, and then options as name => value"));
            let [FunctionArg::Unnamed(FunctionArgExpr::Expr(paths)), rest @ ..] = arguments else {
                return Err(usage());
            };
            let mut options = self.reader_options(name, self.binder.constant(paths)?, intake);
            for argument in rest {
                let (option, value) = named(argument).ok_or_else(usage)?;
                options.set(&option.value, self.binder.constant(value)?)?;
            }
            return reader.open(options).map(files);
        } else if let Some((_, syntax, _)) = VALIDATORS.iter().find(|(known, ..)| *known == name) {
            return self.validation(name, syntax, arguments);
        } else if let (SUMMARIZE, [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Subquery(query)))]) =
            (name, arguments)
        {
            let mut query = query.clone();
            return self.query(&mut query, None).map(|()| Input::Summary(query));
        } else if let Some(record) = RECORDS.iter().find(|record| record.name == name) {
            return record.open(&self.binder, arguments);
        } else if name == TABLE_CHANGES.0 {
            self.found.reads_past = true;
            return table_changes(&self.binder, arguments);
        }
        let session = self.binder.session;
        let readers = formats::READERS.iter().map(|reader| reader.name);
        let known = readers
            .chain(RECORDS.iter().map(|record| record.name))
            .chain(VALIDATORS.map(|(name, ..)| name))
            .chain([TABLE_CHANGES.0])
            .chain(session.table_functions().keys().map(String::as_str));
        let function = session
            .table_functions()
            .get(name)
            .ok_or_else(|| Error::not_found("table function", name, known))?;
        let value = |argument: &FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => self.binder.constant(value).map(lit),
            other => Err(Error::sql(format!("{name} takes values by position, and {other} is none"))),
        };
        let values = arguments.iter().map(value).collect::<Result<Vec<_>>>()?;
        let rows = function.create_table_provider_with_args(TableFunctionArgs::new(&values, session))?;
        let names = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Input::Rows { source: provider_as_source(rows), names, table: None, is_file: false })
    }

    fn reader_options(&self, function: &str, paths: ScalarValue, intake: Option<Intake>) -> Options {
        let mut options = Options::new(function, paths);
        options.findings = self.binder.findings.clone();
        Intake { targets: options.targets, keeps_bad_rows: options.keeps_bad_rows } =
            intake.unwrap_or_default();
        options
    }
}

pub(super) fn files(opened: OpenedFiles) -> Input {
    Input::of(opened.source, opened.column_names, None, true)
}
