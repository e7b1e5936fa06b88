//! A source's plan with a column for each rule.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, when};
use datafusion::sql::sqlparser::ast::{self, SelectItem, SetExpr};

use super::broken_rules::broken_rules;
use super::rules::Rule;
use crate::bind::planner::{Intake, Planner};
use crate::common::{Error, Result};
use crate::formats::Note;
use crate::rules::naming_errors;
use crate::syntax::{quoted, select_all};

/// A source's columns, then the notes that it has, and then a column for each rule.
pub(super) struct Checked {
    pub plan: LogicalPlan,
    pub names: Vec<String>,
    pub rules: Vec<Rule>,
}

impl Checked {
    /// A condition may call the source by its rule's `table_name`, or else by the first of the `subjects`.
    pub fn new(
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

    pub fn own_columns(&self) -> Vec<Expr> {
        self.plan.schema().columns().into_iter().take(self.names.len()).map(Expr::Column).collect()
    }

    pub fn note(&self, note: Note) -> Option<Expr> {
        self.plan.schema().has_column_with_unqualified_name(note.name()).then(|| column(note.name()))
    }

    /// A row that could not be read is not held against the rules, since its values are not the file's.
    pub fn errors(&self) -> Result<Expr> {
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

pub(super) fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

pub(super) fn rule_column(position: usize) -> String {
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
