//! The rules of `validate`, `validation_summary` and `VALIDATE WITH`. They shape the plan, so their table is read now.

use std::path::Path;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::common::ScalarValue;
use datafusion::physical_plan::collect_partitioned;
use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, TableFactor, Value,
};
use tokio::runtime::Handle;

use super::intake::Intake;
use super::macros::expansion;
use super::resolver::Resolver;
use super::rule_table::{RuleRow, RuleSource};
use crate::bind::{Binder, Input, Rule, RuleSet, Validation, ValidationOutput};
use crate::catalog::split_built_in_schema;
use crate::common::{Error, Result, fold_case, unless_interrupted};
use crate::formats::{self, FileKind, without_compression};
use crate::syntax::{
    Node, alias, derived, named, parse_expression, quoted, select_all, simple_name, table, table_call,
    table_named, walk,
};

/// The name, syntax and description of each.
pub(crate) const VALIDATORS: [(&str, &str, &str); 2] = [
    (
        "validate",
        "validate(source, 'rules' [, as_of => date, table_name => 'name'])",
        "Every row of a table, view, file or query, and in `errors` a JSON object of the rules that it breaks, or NULL.",
    ),
    (
        "validation_summary",
        "validation_summary(source, 'rules' [, as_of => date, table_name => 'name', fail => true])",
        "For each rule, how many rows break it. With `fail`, any such row is an error.",
    ),
];

impl Resolver<'_> {
    pub fn validation(&mut self, function: &str, syntax: &str, arguments: &[FunctionArg]) -> Result<Input> {
        let usage = || Error::sql(format!("the call is {syntax}"));
        let [
            FunctionArg::Unnamed(FunctionArgExpr::Expr(source)),
            FunctionArg::Unnamed(FunctionArgExpr::Expr(rules)),
            options @ ..,
        ] = arguments
        else {
            return Err(usage());
        };
        let binder = self.binder.clone();
        let text = |expr: &Expr| match table_named(expr) {
            Some(name) => Ok(name),
            None => binder.constant(expr)?.try_as_str().flatten().map(str::to_owned).ok_or_else(usage),
        };
        let mut as_of = None;
        let mut table_name = None;
        let mut output = if function == "validate" {
            ValidationOutput::Rows
        } else {
            ValidationOutput::Summary { fails: false }
        };
        for option in options {
            match (named(option).map(|(name, value)| (&*name.value, value)).ok_or_else(usage)?, &mut output) {
                (("as_of", date), _) => as_of = Some(binder.constant(date)?),
                (("table_name", name), _) => table_name = Some(text(name)?),
                (("fail", flag), ValidationOutput::Summary { fails }) => match binder.constant(flag)? {
                    ScalarValue::Boolean(Some(flag)) => *fails = flag,
                    _ => return Err(usage()),
                },
                _ => return Err(usage()),
            }
        }
        let (mut source, is_table) = match source {
            Expr::Subquery(query) => (derived(*query.clone(), alias("source", [])), false),
            Expr::Function(Function { name, args: FunctionArguments::List(list), .. })
                if formats::reader(&name.to_string()).is_some() =>
            {
                (table_call(&name.to_string(), list.args.clone()), false)
            }
            name => {
                text(name).map(|name| (self.source_named(&name), binder.snapshot.find(&name).is_some()))?
            }
        };
        let subjects = table_name.clone().map_or_else(|| names_of(&source), |name| vec![name.to_lowercase()]);
        self.table(&mut source, Some(Intake { keeps_bad_rows: true, ..Intake::default() }))?;
        let subjects = self.with_own_names(subjects);
        let wanted = RuleSource { name: text(rules)?, as_of, subjects: &subjects };
        let (rules, are_for_others) = self.rules(&wanted)?;
        // A file's name says little of what it holds, and passing it unchecked would look like success.
        if are_for_others && !is_table && table_name.is_none() {
            return Err(Error::sql(format!(
                "{} has rules for tables, and none for one of the source's name; say which it is with table_name => 'name'",
                wanted.name
            )));
        }
        if rules.rules.is_empty() {
            binder.notice(format!("no rule in {} applies to {}", wanted.name, rules.subject));
        }
        Ok(Input::Validation(Box::new(Validation { source, rules, output })))
    }

    /// Those that are for `target`, or for a source of one of these names.
    pub fn rules_of_load(
        &mut self,
        table: Option<&Ident>,
        target: &str,
        mut subjects: Vec<String>,
    ) -> Result<RuleSet> {
        let Some(table) = table else { return Ok(RuleSet::default()) };
        subjects.push(target.into());
        let subjects = self.with_own_names(subjects);
        let (found, are_for_others) =
            self.rules(&RuleSource { name: table.value.clone(), as_of: None, subjects: &subjects })?;
        let table = self.binder.spellings.of(table);
        if found.rules.is_empty() {
            self.binder.notice(format!("no rule in {table} applies to {target}"));
        } else if are_for_others {
            self.binder
                .notice(format!("no rule in {table} names {target}, so only those for every table apply"));
        }
        Ok(found)
    }

    /// A rule may leave out the schema, unless the bare name is another table's.
    fn with_own_names(&self, mut subjects: Vec<String>) -> Vec<String> {
        let snapshot = self.binder.snapshot;
        let own_name = |name: &String| {
            let (persistence, entry) = snapshot.find(name)?;
            let own = snapshot.split_name(persistence, entry.name()).1;
            snapshot.find(own).is_none().then(|| fold_case(own))
        };
        subjects.extend(subjects.iter().filter_map(own_name).collect::<Vec<_>>());
        subjects
    }

    /// Also tells whether there are rules for particular tables, but none for this one.
    fn rules(&mut self, wanted: &RuleSource) -> Result<(RuleSet, bool)> {
        let now =
            self.binder.session.execution_props().query_execution_start_time.unwrap_or_else(chrono::Utc::now);
        // The statement's own `WITH` queries mean nothing to a rule.
        let definitions = std::mem::take(&mut self.definitions);
        let (rows, are_for_others) = wanted.read(&self.fetch(&wanted.name)?, now.timestamp_micros())?;
        let subject = rows.iter().find_map(|row| row.table.as_ref()).or(wanted.subjects.first());
        let subject = subject.map_or("source", String::as_str).into();
        let mut rules = Vec::new();
        for RuleRow { name, condition: text, message, .. } in rows {
            let condition =
                self.condition(&text).map_err(|it| it.without_position().context(format!("rule {name}")))?;
            rules.push(Rule { name, condition, text, message });
        }
        self.definitions = definitions;
        Ok((RuleSet { rules, subject }, are_for_others))
    }

    fn fetch(&mut self, name: &str) -> Result<RecordBatch> {
        let mut query = select_all(self.source_named(name));
        self.query(&mut query, None)?;
        let plan = Binder { inputs: &self.found.inputs, ..self.binder.clone() }.output(&query)?.plan;
        let session = self.binder.session;
        let run = async {
            let plan = session.create_physical_plan(&plan).await?;
            let schema = plan.schema();
            let partitions = collect_partitioned(plan, session.task_ctx()).await?;
            Ok(concat_batches(&schema, partitions.iter().flatten())?)
        };
        tokio::task::block_in_place(|| Handle::current().block_on(unless_interrupted(run)))
    }

    /// The text is parsed by itself and never pasted into other SQL, so it cannot be more than one expression.
    fn condition(&mut self, text: &str) -> Result<Expr> {
        let mut condition = parse_expression(text)?;
        walk(&mut condition, &mut expansion(self.binder.snapshot))?;
        walk(&mut condition, &mut |node| match node {
            Node::Value(value) => {
                Error::refuse(&[("a parameter", matches!(value.value, Value::Placeholder(_)))])
            }
            Node::Table(TableFactor::Table { name, args: Some(_), .. }) => {
                let validates =
                    simple_name(name).is_ok_and(|name| VALIDATORS.iter().any(|it| it.0 == name.value));
                Error::refuse(&[("validating within a rule", validates)])
            }
            _ => Ok(()),
        })?;
        self.subqueries(&mut condition).map(|()| condition)
    }

    /// The table or view of that name, or else the file.
    fn source_named(&self, name: &str) -> TableFactor {
        let is_file = self.binder.snapshot.find(name).is_none() && FileKind::of_path(name).is_ok();
        table(if is_file { Ident::with_quote('\'', name) } else { quoted(&fold_case(name)) }.into())
    }
}

/// What a rule may call a source: by its alias or name, and a file by its name with or without the extension.
pub(super) fn names_of(source: &TableFactor) -> Vec<String> {
    let (alias, names) = match source {
        TableFactor::Table { name, args, alias, .. } => {
            let path = match (simple_name(name), args.as_ref().and_then(|call| call.args.first())) {
                (_, Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(path))))) => {
                    path.value.clone().into_string()
                }
                (Ok(name), _) if name.quote_style == Some('\'') => Some(name.value.clone()),
                _ => None,
            };
            let own = simple_name(name).ok().map(|name| split_built_in_schema(&name.value).1.to_owned());
            (alias, path.map_or_else(|| own.into_iter().collect(), |path| names_of_file(&path)))
        }
        TableFactor::Derived { alias, .. } => (alias, Vec::new()),
        _ => (&None, Vec::new()),
    };
    alias.iter().map(|alias| alias.name.value.clone()).chain(names).map(|name| fold_case(&name)).collect()
}

fn names_of_file(path: &str) -> Vec<String> {
    let parts =
        [Path::new(without_compression(path)).file_stem(), Path::new(path).file_name(), Some(path.as_ref())];
    parts.into_iter().flatten().map(|part| part.to_string_lossy().into_owned()).collect()
}
