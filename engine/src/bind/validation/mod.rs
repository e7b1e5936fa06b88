//! Holding rows against rules: `validate`, `validation_summary`, and the source of a load that may reject rows.
//!
//! Each rule's condition becomes a column beside the source's own, so the source is read once and never joined
//! with itself.

mod broken_rules;
mod checked;
mod summary;

pub(crate) use broken_rules::BrokenRules;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::lit;

use super::binder::Binder;
use super::inputs::{RuleSet, Validation, ValidationOutput};
use super::relation::{Relation, hidden};
use super::scope::Column;
use crate::common::{Error, Result};
use crate::formats::Note;
use checked::Checked;
use summary::summarize;

impl Binder<'_> {
    pub(super) fn validation(&self, call: &Validation) -> Result<Relation> {
        let checked = Checked::new(self, self.source(&call.source)?.select_all()?, &call.rules)?;
        if let ValidationOutput::Summary { fails } = call.output {
            let plan = summarize(self, checked, fails)?;
            let names: Vec<_> = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
            return Ok(Relation::named(plan, names));
        } else if checked.rows.columns.iter().any(|column| column.name == "errors") {
            return Err(Error::sql(
                "the source has a column errors already; give validate a query that renames it",
            ));
        }
        let errors = Column::new("errors".into(), checked.errors()?);
        let Relation { plan, mut columns } = checked.rows;
        columns.push(errors);
        Relation::select(plan, columns, Vec::new())
    }

    /// The source of a load that may reject rows. In the plan, a column for each [`Note`] follows its own.
    pub(super) fn screen(&self, rows: Relation, rules: &RuleSet) -> Result<Relation> {
        let checked = Checked::new(self, rows, rules)?;
        let mut notes = Vec::new();
        for note in [Note::File, Note::Line, Note::Raw] {
            let absent = lit(ScalarValue::try_new_null(note.field().data_type())?);
            notes.push(hidden(&checked.rows.plan, note.name()).unwrap_or(absent).alias(note.name()));
        }
        notes.push(checked.errors()?.alias(Note::Errors.name()));
        Relation::select(checked.rows.plan, checked.rows.columns, notes)
    }
}
