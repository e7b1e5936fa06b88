//! Reading the table of rules.

use std::collections::HashSet;
use std::path::Path;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{DataType, TimestampMicrosecondType};
use datafusion::common::ScalarValue;
use datafusion::physical_plan::collect_partitioned;
use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, Ident, TableFactor, Value};
use tokio::runtime::Handle;

use crate::bind::planner::{Intake, Planner};
use crate::common::{Error, OnFailure, Result, TIMESTAMP, cast, fold_case};
use crate::formats::{FileKind, without_compression};
use crate::syntax::{
    Node, parse_expression, quoted, select_all, simple_name, table, walk, walk_own_expressions,
};

pub(super) struct Rule {
    pub name: String,
    /// True for a bad row.
    pub condition: String,
    pub message: Option<String>,
    /// Case-folded.
    pub table: Option<String>,
}

pub(super) struct RuleSource<'a> {
    /// Of a table, a view or a file.
    pub name: String,
    /// By default, now.
    pub as_of: Option<ScalarValue>,
    /// The values of `table_name` that mean the rows at hand.
    pub subjects: &'a [String],
}

impl RuleSource<'_> {
    /// The rules that apply, and whether there are rules for particular tables, on any date, but none for this one.
    pub fn read(&self, planner: &Planner) -> Result<(Vec<Rule>, bool)> {
        let all = planner.with_intake(Intake::default(), || fetch(planner, &self.name))?;
        let now =
            planner.session.execution_props().query_execution_start_time.unwrap_or_else(chrono::Utc::now);
        let as_of = match &self.as_of {
            Some(date) if date.is_null() || date.data_type().is_numeric() => {
                return Err(Error::sql(format!("as_of must be a date, not {date}")));
            }
            Some(date) => moment(&cast(&date.to_array()?, &TIMESTAMP, OnFailure::Error)?, 0),
            None => None,
        };
        self.pick(&all, as_of.unwrap_or(now.timestamp_micros()))
            .map_err(|it| it.context(format!("rules in {}", self.name)))
    }

    fn pick(&self, all: &RecordBatch, as_of: i64) -> Result<(Vec<Rule>, bool)> {
        if let Some(missing) =
            ["name", "condition"].into_iter().find(|name| all.column_by_name(name).is_none())
        {
            return Err(Error::sql(format!("there is no column {missing}")));
        }
        let column = |name: &str, kind: &DataType| match all.column_by_name(name) {
            Some(values) => {
                cast(values, kind, OnFailure::Error).map_err(|it| it.context(format!("column {name}")))
            }
            None => Ok(new_null_array(kind, all.num_rows())),
        };
        let [names, conditions, messages, tables] =
            ["name", "condition", "message", "table_name"].map(|name| column(name, &DataType::Utf8View));
        let (names, conditions, messages, tables) = (names?, conditions?, messages?, tables?);
        let (starts, ends) = (column("valid_from", &TIMESTAMP)?, column("valid_to", &TIMESTAMP)?);

        let (mut rules, mut taken, mut names_others, mut names_this) =
            (Vec::new(), HashSet::new(), false, false);
        for row in 0..all.num_rows() {
            let text = |values: &ArrayRef| {
                let value = values.is_valid(row).then(|| values.as_string_view().value(row));
                value.filter(|value| !value.trim().is_empty()).map(str::to_owned)
            };
            let table = text(&tables).map(|name| fold_case(name.trim()));
            if table.as_ref().is_some_and(|name| self.subjects.iter().all(|it| fold_case(it) != *name)) {
                names_others = true;
                continue;
            }
            names_this |= table.is_some();
            if moment(&starts, row).is_some_and(|start| as_of < start)
                || moment(&ends, row).is_some_and(|end| end <= as_of)
            {
                continue;
            }
            let name = text(&names).ok_or_else(|| Error::data("a rule has no name"))?;
            let condition =
                text(&conditions).ok_or_else(|| Error::data(format!("rule {name} has no condition")))?;
            if !taken.insert(name.clone()) {
                return Err(Error::data(format!("two rules that apply are named {name}")));
            }
            rules.push(Rule { name, condition, message: text(&messages), table });
        }
        Ok((rules, names_others && !names_this))
    }
}

fn moment(moments: &ArrayRef, row: usize) -> Option<i64> {
    moments.is_valid(row).then(|| moments.as_primitive::<TimestampMicrosecondType>().value(row))
}

/// The rules shape the plan, so their query has to run in the midst of planning.
fn fetch(planner: &Planner, name: &str) -> Result<RecordBatch> {
    let (plan, session) = (planner.query(select_all(source_named(planner, name)), None)?, planner.session);
    let run = async {
        let plan = session.create_physical_plan(&plan).await?;
        let (schema, partitions) = (plan.schema(), collect_partitioned(plan, session.task_ctx()).await?);
        Ok(concat_batches(&schema, partitions.iter().flatten())?)
    };
    tokio::task::block_in_place(|| Handle::current().block_on(run))
}

/// The table or view of that name, or else the file.
pub(super) fn source_named(planner: &Planner, name: &str) -> TableFactor {
    let is_file = planner.snapshot.find(name).is_none() && FileKind::of_path(name).is_ok();
    table(if is_file { Ident::with_quote('\'', name) } else { quoted(&fold_case(name)) }.into())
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
            let own = simple_name(name).ok().map(|name| name.value.clone());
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

impl Rule {
    /// The text is parsed by itself and never pasted into other SQL, so it cannot be more than one expression.
    pub fn parse(&self, planner: &Planner) -> Result<Expr> {
        let mut condition = parse_expression(&self.condition)?;
        walk_own_expressions(&mut condition, &mut |expr| {
            let Expr::Function(call) = expr else { return Ok(()) };
            let Ok(Ident { value: name, .. }) = simple_name(&call.name) else { return Ok(()) };
            if call.over.is_none() && planner.session.aggregate_functions().contains_key(name) {
                return Err(Error::sql(format!("a rule is for one row, so {name} needs OVER or a subquery")));
            }
            Error::refuse(&[("unnest outside a subquery", name == "unnest")])
        })?;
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
        Ok(condition)
    }
}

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
