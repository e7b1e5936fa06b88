//! A source with a column for each rule.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::TableReference;
use datafusion::logical_expr::{Expr, ExprSchemable, when};

use super::broken_rules::broken_rules;
use crate::bind::binder::Binder;
use crate::bind::inputs::{Rule, RuleSet};
use crate::bind::query::compute_windows;
use crate::bind::relation::{Relation, extend, hidden};
use crate::bind::scope::Scope;
use crate::bind::trees::{column, find, forbid, is_aggregate, is_unnest};
use crate::common::{Error, Result, fold_case};
use crate::formats::Note;
use crate::rules::{coerce_expression, naming_errors};

pub(super) struct Checked<'a> {
    /// Its plan also has the rules' columns.
    pub rows: Relation,
    pub rules: &'a [Rule],
}

impl<'a> Checked<'a> {
    pub fn new(binder: &Binder, rows: Relation, RuleSet { rules, subject }: &'a RuleSet) -> Result<Self> {
        if rules.is_empty() {
            return Ok(Self { rows, rules });
        }
        let rows = rows.qualified(TableReference::bare("CHECKED"))?;
        let source = rows.clone().known_as(Some(&fold_case(subject)));
        let bind = |rule: &Rule| {
            let context = format!("rule {}", rule.name);
            let condition = condition(binder, rule, &source.scope(None))
                .map_err(|it| it.without_position().context(&context))?;
            Ok(naming_errors(condition, &context))
        };
        let mut conditions = rules.iter().map(bind).collect::<Result<Vec<_>>>()?;
        let plan = compute_windows(rows.plan, &mut conditions.iter_mut().collect::<Vec<_>>())?;
        let plan =
            extend(plan, conditions.into_iter().enumerate().map(|(at, it)| it.alias(rule_column(at))))?;
        Ok(Self { rows: Relation { plan, ..rows }, rules })
    }

    /// The reader's errors, if it hands on the records that it cannot read.
    pub fn unreadable(&self) -> Option<Expr> {
        hidden(&self.rows.plan, Note::Errors.name())
    }

    /// A row that could not be read is not held against the rules, since its values are not the file's.
    pub fn errors(&self) -> Result<Expr> {
        let broken = broken_rules(
            self.rules.iter().enumerate().map(|(at, rule)| (&*rule.name, column(&rule_column(at)))),
        );
        Ok(match self.unreadable() {
            Some(unreadable) if self.rules.is_empty() => unreadable,
            Some(unreadable) => when(unreadable.clone().is_null(), broken).otherwise(unreadable)?,
            None => broken,
        })
    }
}

fn condition(binder: &Binder, rule: &Rule, scope: &Scope) -> Result<Expr> {
    let condition = binder.condition(&rule.condition, scope)?;
    if let Some(Expr::AggregateFunction(call)) = find(&condition, is_aggregate) {
        return Err(Error::sql(format!(
            "a rule is for one row, so {} needs OVER or a subquery",
            call.func.name()
        )));
    }
    forbid(&condition, is_unnest, "a rule")?;
    // A fault of types, or in a constant, shows now, while it is known whose it is.
    let settled = coerce_expression(condition.clone(), scope.schema)?;
    if !matches!(settled.get_type(scope.schema)?, DataType::Boolean | DataType::Null) {
        return Err(Error::sql(format!("{} is a value, not a condition", rule.text)));
    }
    binder.simplifier(scope.schema.clone().into()).simplify(settled)?;
    Ok(condition)
}

pub(super) fn rule_column(position: usize) -> String {
    format!("RULE {position}")
}
