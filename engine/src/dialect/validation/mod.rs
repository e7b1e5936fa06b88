//! Holding rows against rules: `validate`, `validation_summary`, and the source of a load that may reject rows.
//!
//! Each rule's condition becomes a column beside the source's own, so the source is read once and never joined
//! with itself.

mod broken_rules;
mod functions;
mod rules;
mod summary;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit, when};
use datafusion::sql::sqlparser::ast::{self, Ident, SelectItem, SetExpr, TableFactor};

pub(crate) use functions::VALIDATORS;
pub(super) use functions::open_validator;

use super::caps::Cap;
use super::planner::Planner;
use super::readers::Intake;
use super::relations::own_width;
use super::syntax::{quoted, select_all};
use crate::error::{Error, Result};
use crate::formats::{Note, Targets};
use crate::rules::naming_errors;
use broken_rules::broken_rules;
use rules::{Rule, RuleSource, names_of};

/// `VALIDATE WITH` and `REJECTS INTO`, or the options of `COPY` that say the same.
#[derive(Debug, Clone, Default)]
pub(crate) struct Screening {
    pub rules: Option<Ident>,
    pub rejects: Option<Ident>,
    pub max_rejects: Option<Cap>,
}

/// A source's columns, then the notes that it has, and then a column for each rule.
struct Checked {
    plan: LogicalPlan,
    names: Vec<String>,
    rules: Vec<Rule>,
}

impl Screening {
    pub fn is_wanted(&self) -> bool {
        self.rules.is_some() || self.rejects.is_some() || self.max_rejects.is_some()
    }
}

impl Planner<'_> {
    /// The source's columns followed by one for each [`Note`], and the names of the source's.
    /// Rules apply if they are for `target` or for the source.
    pub fn screen(
        &self,
        source: TableFactor,
        rules: Option<&Ident>,
        (target, targets): (&str, Targets),
    ) -> Result<(LogicalPlan, Vec<String>)> {
        let subjects = [names_of(&source), vec![target.into()]].concat();
        let (plan, names) = self.with_bad_rows(source, targets)?;
        let qualifier = plan.schema().iter().next().and_then(|(qualifier, _)| qualifier.cloned());
        let mut applicable = Vec::new();
        if let Some(rules) = rules {
            let are_for_others;
            (applicable, are_for_others) =
                RuleSource { name: rules.value.clone(), as_of: None, subjects: &subjects }.read(self)?;
            if applicable.is_empty() {
                self.findings
                    .notice(format!("no rule in {} applies to {target}", self.parsed.spelling(rules)));
            } else if are_for_others {
                let rules = self.parsed.spelling(rules);
                self.findings.notice(format!(
                    "no rule in {rules} names {target}, so only those for every table apply"
                ));
            }
        }
        let checked = Checked::new(self, plan, names, applicable, &subjects)?;
        let mut columns = checked.own_columns();
        for note in [Note::File, Note::Line, Note::Raw] {
            let absent = lit(ScalarValue::try_new_null(note.field().data_type())?);
            columns.push(checked.note(note).unwrap_or(absent).alias(note.name()));
        }
        columns.push(checked.errors()?.alias(Note::Errors.name()));
        let plan = LogicalPlanBuilder::from(checked.plan).project(columns)?;
        Ok((qualifier.into_iter().try_fold(plan, LogicalPlanBuilder::alias)?.build()?, checked.names))
    }

    /// If the source is a file, its reader hands on the rows that it cannot read, with notes.
    fn with_bad_rows(&self, source: TableFactor, targets: Targets) -> Result<(LogicalPlan, Vec<String>)> {
        let mut query = select_all(source);
        self.open_source(&mut query, Intake { targets, keeps_bad_rows: true })?;
        let (plan, mut names) = self.named_query(query)?;
        names.truncate(own_width(&plan));
        Ok((plan, names))
    }
}

fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

fn rule_column(position: usize) -> String {
    format!("RULE {position}")
}

/// The plan ends with a projection, whose last columns are the rules' conditions.
fn name_failures(mut plan: LogicalPlan, rules: &[Rule]) -> LogicalPlan {
    if let LogicalPlan::Projection(select) = &mut plan {
        for (condition, rule) in select.expr.iter_mut().rev().zip(rules.iter().rev()) {
            if let Expr::Alias(named) = condition {
                *named.expr = naming_errors(std::mem::take(&mut *named.expr), &format!("rule {}", rule.name));
            }
        }
    }
    plan
}

impl Checked {
    /// A condition may call the source by its rule's `table_name`, or else by the first of the `subjects`.
    fn new(
        planner: &Planner,
        plan: LogicalPlan,
        names: Vec<String>,
        rules: Vec<Rule>,
        subjects: &[String],
    ) -> Result<Self> {
        if rules.is_empty() {
            return Ok(Self { plan, names, rules });
        }
        let alias = rules.iter().find_map(|rule| rule.table.as_ref()).or(subjects.first());
        let source = planner.add_plan(plan, None, quoted(alias.map_or("source", String::as_str)));
        let plan_with = |conditions: &[ast::Expr]| {
            let mut query = select_all(source.clone());
            if let SetExpr::Select(select) = &mut *query.body {
                select.projection.extend(conditions.iter().enumerate().map(|(position, condition)| {
                    SelectItem::ExprWithAlias {
                        expr: condition.clone(),
                        alias: quoted(&rule_column(position)),
                    }
                }));
            }
            planner.plan(query, None)
        };
        // Each is tried alone first, so that an error can name it.
        let compile = |rule: &Rule| {
            let mut condition = rule.parse(planner)?;
            planner.rewrite(&mut condition)?;
            let alone =
                planner.table_uses.without_counting(|| plan_with(std::slice::from_ref(&condition)))?;
            match planner.session.optimize(&alone)?.schema().fields().last().map(|field| field.data_type()) {
                Some(DataType::Boolean | DataType::Null) => Ok(condition),
                _ => Err(Error::sql(format!("{} is a value, not a condition", rule.condition))),
            }
        };
        let named = |rule: &Rule| {
            compile(rule).map_err(|it| it.without_position().context(format!("rule {}", rule.name)))
        };
        let plan = planner.with_intake(Intake::default(), || {
            plan_with(&rules.iter().map(named).collect::<Result<Vec<_>>>()?)
        })?;
        Ok(Self { plan: name_failures(plan, &rules), names, rules })
    }

    fn own_columns(&self) -> Vec<Expr> {
        self.plan.schema().columns().into_iter().take(self.names.len()).map(Expr::Column).collect()
    }

    fn note(&self, note: Note) -> Option<Expr> {
        self.plan.schema().has_column_with_unqualified_name(note.name()).then(|| column(note.name()))
    }

    /// A row that could not be read is not held against the rules, since its values are not the file's.
    fn errors(&self) -> Result<Expr> {
        let rules = self
            .rules
            .iter()
            .enumerate()
            .map(|(position, rule)| (&*rule.name, column(&rule_column(position))));
        let broken = broken_rules(rules);
        Ok(match self.note(Note::Errors) {
            Some(unreadable) if self.rules.is_empty() => unreadable,
            Some(unreadable) => when(unreadable.clone().is_null(), broken).otherwise(unreadable)?,
            None => broken,
        })
    }
}
