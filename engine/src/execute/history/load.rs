//! What one `APPLY` works with: the target as it will be, the rules, and the query that gives the events.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::max;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use datafusion::sql::sqlparser::ast;

use super::columns::{Fitting, find_bookkeeping, targets};
use super::rules::{Requested, end_of_time, settle};
use super::source::{Source, column_names};
use crate::bind::Planner;
use crate::catalog::{Entry, History, Rules, Scope, Snapshot, Subtable, Table};
use crate::common::{ColumnType, Error, OnFailure, Result, TIMESTAMP, cast, find_field};
use crate::execute::context::{Context, refuse_clauses};
use crate::execute::plans::{collect, column, scan, start};
use crate::execute::rejects::Rejects;
use crate::execute::target::check_writable;
use crate::syntax::{Apply, select_all, simple_name};

pub(super) struct Load {
    pub scope: Scope,
    /// `None` if the target is new.
    pub seen: Option<Arc<Table>>,
    pub table: Arc<Table>,
    pub rules: Rules,
    /// A mirror without `AS OF` remembers nothing, and its table stays a plain one.
    pub keeps_record: bool,
    pub is_scoped: bool,
    /// A snapshot's date. It is a constant if there is no `AS OF`.
    pub date: ScalarValue,
    /// The table's positions of the columns that come from the source. An event's values are numbered like this list.
    pub values: Vec<usize>,
    /// The positions of [`History::BOOKKEEPING`], for type 2.
    pub bookkeeping: Option<[usize; 4]>,
    /// Set if rows are held against rules, or may be rejected.
    pub rejects: Option<Arc<Rejects>>,
    /// The snapshot deletes no key.
    pub spares_absent: bool,
    /// The table that is taken over marks the end of a current version in its own way.
    pub mends_open_ends: bool,
}

impl Load {
    /// Also gives the source as the columns of [`Subtable::Events`], not yet cast, and then its notes if it has rejects.
    pub fn plan(context: &Context, snapshot: &Snapshot, statement: Apply) -> Result<(Self, LogicalPlan)> {
        let Apply { is_preview, is_snapshot, target, source, keys, clauses } = statement;
        refuse_clauses("SCD TYPE 1", &[("TRACK HISTORY", clauses.is_type_1 && clauses.tracked.is_some())])?;
        let keeps_record = !is_snapshot || clauses.as_of.is_some();
        if !keeps_record && !clauses.is_type_1 {
            return Err(Error::sql("a type 2 snapshot needs AS OF; for a mirror, say STORED AS SCD TYPE 1"));
        }
        let name = context.parsed.spelling(simple_name(&target)?);
        let (scope, seen) = match snapshot.find(&name) {
            Some((scope, Entry::Table(table))) => (scope, Some(table.clone())),
            Some((_, other)) => {
                return Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())));
            }
            None => (Scope::Stored, None),
        };
        if !is_preview {
            check_writable(context, scope)?;
        }
        let planner = context.planner(snapshot);
        let date = clauses
            .as_of
            .clone()
            .map_or(Ok(ScalarValue::Int8(Some(0))), |date| snapshot_date(&planner, date))?;
        let screening = &clauses.screening;
        let targets = targets(seen.as_deref(), &keys, &clauses.sequence, context.parsed.evolves_schema);
        let (plan, names) = match screening.is_wanted() {
            true => planner.screen(source, screening.rules.as_ref(), (&name, targets))?,
            false => {
                let mut query = select_all(source);
                planner.bind_for(&mut query, targets)?;
                planner.named_query(query)?
            }
        };
        let source = Source::new(context, &planner, plan, &names, &clauses, is_snapshot.then_some(&date))?;

        let stored = source.stored_fields(&clauses.columns, keys.iter().chain(&clauses.scope))?;
        let types = source.sequence_types(context, &planner)?;
        let valid_from = Some(&types[0]).filter(|_| !clauses.is_type_1);
        let fitting = Fitting { context, stored: &stored, keeps_record };
        let mut table = match &seen {
            Some(seen) => fitting.fit(
                seen,
                &column_names(source.sequence.iter().chain([&source.deletes])),
                valid_from.is_some(),
            )?,
            None => fitting.create(name, valid_from)?,
        };
        check_sequence(context, seen.as_deref(), &source.sequence, &types)?;
        let bookkeeping = valid_from.map(|_| find_bookkeeping(&table)).transpose()?;
        let is_given = |expr: &Expr| match expr {
            Expr::Column(column) if find_field(&stored, &column.name).is_some() => Some(column.name.clone()),
            _ => None,
        };
        let requested = Requested {
            is_snapshot,
            keeps_record,
            keys: &keys,
            clauses: &clauses,
            sequence: types.into_iter().zip(source.sequence.iter().map(is_given)).collect(),
            sources: source.sequence.iter().map(|term| column_names([term])).collect(),
            valid_from: bookkeeping.map(|[_, valid_from, ..]| valid_from),
        };
        let rules =
            settle(&table, &requested).map_err(|error| error.context(format!("table {}", table.name)))?;
        let has_own_rows = seen.as_ref().is_some_and(|seen| seen.history.is_none() && seen.live_rows() > 0);
        if has_own_rows && !is_snapshot && !rules.keeps_versions && rules.sequence[0].column.is_none() {
            context.notice(format!(
                "table {} has no column for the sequence, so any change counts as later than its rows",
                table.name
            ));
        }
        if keeps_record {
            table.history.get_or_insert_with(|| History::new(rules.clone(), 0)).rules = rules.clone();
        }
        let values: Vec<_> =
            (0..table.columns.len()).filter(|&at| !rules.is_bookkeeping(&table.columns[at])).collect();
        let events = source.into_events(values.iter().map(|&at| &table.columns[at]), &stored)?;
        let rejects = screening.is_wanted().then(|| {
            Rejects::new(context, snapshot, screening, (scope, &table), names, is_preview)?
                .only_once(context)
                .map(Arc::new)
        });
        let (table, is_scoped, rejects) = (Arc::new(table), !clauses.scope.is_empty(), rejects.transpose()?);
        let load = Self {
            scope,
            seen,
            table,
            rules,
            keeps_record,
            is_scoped,
            date,
            values,
            bookkeeping,
            rejects,
            spares_absent: false,
            mends_open_ends: false,
        };
        Ok((load, planner.fill_params(events)?))
    }

    /// Whether the target has versions that `APPLY` did not write.
    pub fn takes_over(&self) -> bool {
        self.bookkeeping.is_some()
            && self.seen.as_ref().is_some_and(|seen| seen.history.is_none() && seen.live_rows() > 0)
    }

    /// Makes surrogate keys go on from those that such versions have, and looks at how they mark an open end.
    pub async fn take_over(&mut self, context: &Context) -> Result<()> {
        let Some([key, _, valid_to, is_current]) = self.bookkeeping.filter(|_| self.takes_over()) else {
            return Ok(());
        };
        if let Some(end) = end_of_time(&self.table.columns[valid_to].data_type) {
            let is_other = column(is_current).and(column(valid_to).eq(lit(end.clone())).is_not_true());
            let others =
                start(context, scan(context, &self.table, None)?.filter(is_other)?).await?.count().await?;
            self.mends_open_ends = others > 0;
            if self.mends_open_ends {
                context.notice(format!(
                    "{others} current rows of table {} get the valid_to {end}, as new ones do",
                    self.table.name
                ));
            }
        }
        let highest = scan(context, &self.table, None)?.aggregate(Vec::<Expr>::new(), [max(column(key))])?;
        let highest = cast(collect(context, highest).await?.column(0), &DataType::Int64, OnFailure::Error)?;
        if let (ScalarValue::Int64(Some(highest)), Some(history)) =
            (ScalarValue::try_from_array(&highest, 0)?, &mut Arc::make_mut(&mut self.table).history)
        {
            history.next_key = highest.saturating_add(1);
        }
        Ok(())
    }

    pub fn subtable(&self, subtable: Subtable) -> Arc<Table> {
        Arc::new(self.table.subtable(subtable, &self.rules))
    }

    /// Where an event has the values of these columns.
    pub fn value_positions<'a>(&self, stored_names: impl IntoIterator<Item = &'a String>) -> Vec<usize> {
        let position =
            |name: &String| self.values.iter().position(|&at| self.table.columns[at].stored_as == *name);
        stored_names.into_iter().filter_map(position).collect()
    }

    pub fn time_type(&self) -> DataType {
        self.rules.sequence[0].data_type.to_arrow()
    }
}

/// One stray value makes a file's column text, in which 9 comes after 10.
fn check_sequence(
    context: &Context,
    seen: Option<&Table>,
    terms: &[Expr],
    types: &[ColumnType],
) -> Result<()> {
    let rules = seen.and_then(|table| Some(&table.history.as_ref()?.rules));
    for ((term, given), known) in terms.iter().zip(types).zip(rules.iter().flat_map(|it| &it.sequence)) {
        let (old, new) = (known.data_type.to_arrow(), given.to_arrow());
        let is_finer = match (&old, &new) {
            (DataType::Date32, DataType::Timestamp(..)) => true,
            (DataType::Decimal128(_, old), DataType::Decimal128(_, new)) => new > old,
            (_, DataType::Decimal128(_, scale)) => old.is_integer() && *scale > 0,
            _ => false,
        };
        // Rejecting such rows would make the history depend on which file came first.
        if let Some(name) = term.try_as_col().map(|column| &column.name)
            && is_finer
            && context.findings.is_guessed(name)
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
            && context.findings.is_guessed(name)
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

/// Text is read as a date, or else as a timestamp.
fn snapshot_date(planner: &Planner, written: ast::Expr) -> Result<ScalarValue> {
    let date = planner.constant(written)?;
    match date.try_as_str() {
        _ if date.is_null() => Err(Error::data("AS OF is NULL")),
        Some(text) => {
            let kind =
                if text.is_some_and(|text| text.trim().len() <= 10) { DataType::Date32 } else { TIMESTAMP };
            Ok(ScalarValue::try_from_array(&cast(&date.to_array()?, &kind, OnFailure::Error)?, 0)?)
        }
        None => Ok(date),
    }
}
