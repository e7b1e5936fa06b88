//! The source of a load that may reject rows.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{Ident, TableFactor};

use super::checked::Checked;
use super::rules::{RuleSource, names_of};
use crate::bind::planner::{Intake, Planner};
use crate::bind::relations::own_width;
use crate::common::Result;
use crate::formats::{Note, Targets};
use crate::syntax::select_all;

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
    pub fn with_bad_rows(&self, source: TableFactor, targets: Targets) -> Result<(LogicalPlan, Vec<String>)> {
        let mut query = select_all(source);
        self.open_source(&mut query, Intake { targets, keeps_bad_rows: true })?;
        let (plan, mut names) = self.named_query(query)?;
        names.truncate(own_width(&plan));
        Ok((plan, names))
    }
}
