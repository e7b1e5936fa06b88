//! The statement as a whole.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Expr;

use super::columns::{Fitting, find_bookkeeping};
use super::moments::time_type;
use super::rules::{Requested, settle};
use super::source::{Source, column_names};
use crate::bind::binder::Binder;
use crate::bind::inputs::RuleSet;
use crate::bind::load::Load;
use crate::bind::plan::Plan;
use crate::bind::statement::conversions::check_new_keys;
use crate::catalog::{History, Persistence, Table};
use crate::common::{ColumnType, Error, Result, find_field};
use crate::syntax::Apply;

impl Binder<'_> {
    pub(in crate::bind::statement) fn apply(&self, statement: &Apply, checks: &RuleSet) -> Result<Plan> {
        let &Apply { is_preview, is_snapshot, evolves, ref keys, ref clauses, .. } = statement;
        Error::refuse(&[("SCD TYPE 1 with TRACK HISTORY", clauses.is_type_1 && clauses.tracked.is_some())])?;
        let keeps_record = !is_snapshot || clauses.as_of.is_some();
        if !keeps_record && !clauses.is_type_1 {
            return Err(Error::sql("a type 2 snapshot needs AS OF; for a mirror, say STORED AS SCD TYPE 1"));
        }
        let target =
            self.snapshot.find(&statement.table.value).map(|_| self.target(&statement.table)).transpose()?;
        let (persistence, name) = match &target {
            Some(target) => (target.persistence, target.seen.name.clone()),
            None => self.new_name(&statement.table, Persistence::Stored)?,
        };
        let seen = target.map(|target| target.seen);
        let screening = &clauses.screening;
        let mut rows = self.source(&statement.source)?.select_all()?;
        match &seen {
            Some(seen) => rows = self.converted_by_name(rows, seen, evolves, screening.is_wanted())?,
            None => check_new_keys(&rows, keys)?,
        }
        if screening.is_wanted() {
            rows = self.screen(rows, checks)?;
        }
        self.note_guesses(&rows);
        let names = rows.names();
        let time_type = seen.as_deref().and_then(time_type);
        let date =
            is_snapshot.then(|| self.snapshot_date(clauses.as_of.as_ref(), &rows, time_type)).transpose()?;
        let source = Source::new(self, rows, clauses, date.clone())?;

        // Like a constant, what only dates a snapshot is no part of its rows.
        let mut dating = column_names(&date);
        dating.retain(|name| seen.as_ref().is_none_or(|seen| seen.column_position(name).is_err()));
        let stored = source.stored_fields(&clauses.columns, keys.iter().chain(&clauses.scope), &dating)?;
        let mut types = source.sequence_types()?;
        if is_snapshot && types[0] == ColumnType::Text {
            types[0] = time_type.cloned().unwrap_or(ColumnType::Date);
        }
        let valid_from = Some(&types[0]).filter(|_| !clauses.is_type_1);
        let fitting = Fitting { binder: self, evolves, stored: &stored, keeps_record };
        let mut table = match &seen {
            Some(seen) => fitting.fit(
                seen,
                &column_names(source.sequence.iter().chain([&source.deletes])),
                valid_from.is_some(),
            )?,
            None => fitting.create(name, valid_from)?,
        };
        check_sequence(self, seen.as_deref(), &source.sequence, &types)?;
        let bookkeeping = valid_from.map(|_| find_bookkeeping(&table)).transpose()?;
        let is_given = |expr: &Expr| match expr {
            Expr::Column(column) if !is_snapshot && find_field(&stored, &column.name).is_some() => {
                Some(column.name.clone())
            }
            _ => None,
        };
        let requested = Requested {
            is_snapshot,
            keeps_record,
            keys,
            clauses,
            sequence: types.into_iter().zip(source.sequence.iter().map(is_given)).collect(),
            sources: source.sequence.iter().map(|term| column_names([term])).collect(),
            valid_from: bookkeeping.map(|[_, valid_from, ..]| valid_from),
        };
        let rules =
            settle(&table, &requested).map_err(|error| error.context(format!("table {}", table.name)))?;
        let has_own_rows = seen.as_ref().is_some_and(|seen| seen.history.is_none() && seen.live_rows() > 0);
        if has_own_rows && !is_snapshot && !rules.keeps_versions && rules.sequence[0].column.is_none() {
            self.notice(format!(
                "table {} has no column for the sequence, so any change counts as later than its rows",
                table.name
            ));
        }
        if keeps_record {
            let first_key = table.inherited_key.take().unwrap_or(0);
            table.history.get_or_insert_with(|| History::new(rules.clone(), first_key)).rules = rules.clone();
        }
        let events = source
            .into_events(table.value_columns(&rules).into_iter().map(|at| &table.columns[at]), &stored)?;
        let rejects =
            screening.is_wanted().then(|| self.rejects(screening, (persistence, &table), names, is_preview));
        let load = Load {
            is_scoped: !clauses.scope.is_empty(),
            date: date.as_ref().and_then(Expr::as_literal).cloned(),
            replaces: clauses.replaces,
            rejects: rejects.transpose()?,
            is_preview,
            allows_empty: clauses.allows_empty,
            max_delete: clauses.max_delete,
            max_change: clauses.max_change,
            ..Load::new(persistence, seen, Arc::new(table), rules, bookkeeping)
        };
        Ok(Plan::Apply(Box::new(load), Box::new(events)))
    }
}

/// One stray value makes a file's column text, in which 9 comes after 10.
fn check_sequence(binder: &Binder, seen: Option<&Table>, terms: &[Expr], types: &[ColumnType]) -> Result<()> {
    let rules = seen.and_then(|table| Some(&table.history.as_ref()?.rules));
    for ((term, given), known) in terms.iter().zip(types).zip(rules.iter().flat_map(|it| &it.sequence)) {
        let old = known.data_type.to_arrow();
        let new = given.to_arrow();
        let is_finer = match (&old, &new) {
            (DataType::Date32, DataType::Timestamp(..)) => true,
            (DataType::Decimal128(_, old), DataType::Decimal128(_, new)) => new > old,
            (_, DataType::Decimal128(_, scale)) => old.is_integer() && *scale > 0,
            _ => false,
        };
        // Rejecting such rows would make the history depend on which file came first.
        if let Some(name) = term.try_as_col().map(|column| &column.name)
            && is_finer
            && binder.findings.is_guessed(name)
        {
            return Err(Error::data(format!(
                "the sequence {name} has {given} values here, and the first load made it a {}; give the reader that type \
                 with types, or load the history anew with the finer one",
                known.data_type
            )));
        }
    }
    for (term, _) in terms.iter().zip(types).filter(|(_, kind)| **kind == ColumnType::Text) {
        if let Some(name) = term.try_as_col().map(|column| &column.name)
            && binder.findings.is_guessed(name)
            && seen.is_none_or(|table| table.history.is_none() && table.column_position(name).is_err())
        {
            return Err(Error::sql(format!(
                "the sequence {name} is text in this file, in which 9 comes after 10; give the reader its type, as in \
                 types => '{name} BIGINT', or write SEQUENCE BY {name} || '' if it is meant as text"
            )));
        }
    }
    Ok(())
}
