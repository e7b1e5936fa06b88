//! The files behind the query that a statement writes from.
//!
//! Each reader is told the columns that its values are bound for. Where the query takes one file row by row, the reader may
//! also hand on the records that it cannot read, whose notes the query is made to carry.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, ExcludeSelectItem, Expr, GroupByExpr, Ident, Query, Select, SelectItem, SetExpr,
    SetQuantifier, TableAlias, TableFactor,
};

use super::bound_columns::{Uses, by_position_of, passed_on, star_options, through};
use super::planner::{Intake, Planner};
use super::standard_forms::row_in_as_exists;
use crate::catalog::Entry;
use crate::common::Result;
use crate::formats::{self, Note, Target, Targets};
use crate::syntax::{Node, binary, derived, quoted, simple_name, walk, walk_own_expressions};

impl Planner<'_> {
    /// Opens the files of a query that has not been planned yet.
    pub fn bind_for(&self, query: &mut Query, targets: Targets) -> Result<()> {
        let mut reads_file = false;
        walk(query, &mut |node| {
            reads_file |= matches!(node, Node::Table(table) if self.may_be_file(table));
            Ok(())
        })?;
        if reads_file {
            self.open_source(query, Intake { targets, keeps_bad_rows: false })?;
        }
        Ok(())
    }

    /// Gives the names of the notes that the query's columns now end with.
    pub(super) fn open_source(&self, query: &mut Query, mut intake: Intake) -> Result<Vec<Ident>> {
        inline_with(query)?;
        if query.with.is_some() || !query.pipe_operators.is_empty() {
            return Ok(Vec::new());
        }
        let is_cut = query.limit_clause.is_some() || query.fetch.is_some();
        intake.keeps_bad_rows &= !is_cut && query.order_by.is_none();
        let uses = Uses::of_order(query.order_by.as_mut(), is_cut)?;
        self.open_body(&mut query.body, intake, &uses)
    }

    fn open_body(&self, body: &mut SetExpr, intake: Intake, uses: &Uses) -> Result<Vec<Ident>> {
        match body {
            SetExpr::Select(select) => self.open_select(select, intake, uses),
            SetExpr::Query(inner) => {
                self.open_source(inner, Intake { targets: uses.over(intake.targets), ..intake })
            }
            SetExpr::SetOperation { left, right, set_quantifier, .. } => {
                use SetQuantifier::{AllByName, ByName, DistinctByName};
                let targets = uses.over(intake.targets);
                let of_right = match set_quantifier {
                    ByName | AllByName | DistinctByName => {
                        Targets { by_position: Vec::new(), ..targets.clone() }
                    }
                    _ => by_position_of(left, &targets),
                };
                for (side, targets) in [(left, targets), (right, of_right)] {
                    self.open_body(side, Intake { targets, keeps_bad_rows: false }, &Uses::default())?;
                }
                Ok(Vec::new())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn open_select(&self, select: &mut Select, mut intake: Intake, uses: &Uses) -> Result<Vec<Ident>> {
        let is_row_by_row = self.is_row_by_row(select)?;
        intake.keeps_bad_rows &= is_row_by_row;
        if !intake.keeps_bad_rows && (!is_row_by_row || select.selection.is_some()) {
            let Targets { by_name, by_position, .. } = &mut intake.targets;
            by_name.values_mut().chain(by_position).for_each(Target::behind_filter);
        }
        let names: Vec<_> = tables_of(select).map(|table| name_of(table)).collect();
        let bound = through(select, &intake.targets, uses, &names)?;
        let mut notes = Vec::new();
        for (table, targets) in tables_of(select).zip(bound) {
            let intake = Intake { targets, ..intake };
            notes = match table {
                TableFactor::Derived { alias: Some(alias), .. }
                | TableFactor::Table { alias: Some(alias), .. }
                    if !alias.columns.is_empty() =>
                {
                    Vec::new()
                }
                TableFactor::Derived { subquery, .. } => self.open_source(subquery, intake)?,
                TableFactor::Table { .. } if intake.keeps_bad_rows || self.may_be_file(table) => {
                    self.with_intake(intake, || self.open_table(table))?
                }
                _ => Vec::new(),
            };
        }
        for (_, path, name) in select.projection.iter().filter_map(|item| passed_on(item, &names)) {
            if self.findings.is_guessed(&path.join(".")) {
                self.findings.note_guess(name, self.findings.is_respelt(&path.join(".")));
            }
        }
        if !notes.is_empty() {
            carry(select, &notes);
        }
        Ok(notes)
    }

    /// Whether each row comes from one row of one table.
    fn is_row_by_row(&self, select: &mut Select) -> Result<bool> {
        let mut joins_rows = !matches!(&select.from[..], [only] if only.joins.is_empty())
            || select.distinct.is_some()
            || select.having.is_some()
            || select.qualify.is_some()
            || select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new());
        let mut look = |expr: &mut Expr| {
            let is_aggregate = |name: &Ident| self.session.aggregate_functions().contains_key(&name.value);
            joins_rows |= matches!(expr, Expr::Function(call)
                if call.over.is_some() || simple_name(&call.name).is_ok_and(|name| is_aggregate(name) || name.value == "unnest"));
            Ok(())
        };
        walk_own_expressions(&mut select.projection, &mut look)?;
        walk_own_expressions(&mut select.selection, &mut look)?;
        Ok(!joins_rows)
    }

    fn may_be_file(&self, table: &TableFactor) -> bool {
        let TableFactor::Table { name, args, .. } = table else { return false };
        simple_name(name).is_ok_and(|name| match args {
            Some(_) => formats::reader(&name.value).is_some(),
            None => {
                name.quote_style == Some('\'')
                    || matches!(self.snapshot.find(&name.value), Some((_, Entry::View(_))))
            }
        })
    }

    /// A view is planned here and now, since it may be another name for a file.
    fn open_table(&self, table: &mut TableFactor) -> Result<Vec<Ident>> {
        self.rewrite(table)?;
        let TableFactor::Table { name, alias, .. } = table else { return Ok(Vec::new()) };
        let Ok(name) = simple_name(name).cloned() else { return Ok(Vec::new()) };
        let relation = self.relation(&name.value).map_err(|error| error.at(name.span))?;
        let schema = relation.schema();
        if relation.get_logical_plan().is_some() {
            *table = self.add_planned(relation, alias.take(), name);
        }
        Ok(schema
            .fields()
            .iter()
            .filter(|field| Note::is_name(field.name()))
            .map(|field| quoted(field.name()))
            .collect())
    }
}

fn tables_of(select: &mut Select) -> impl Iterator<Item = &mut TableFactor> {
    let each = select.from.iter_mut().map(|it| (&mut it.relation, &mut it.joins));
    each.flat_map(|(first, joins)| [first].into_iter().chain(joins.iter_mut().map(|join| &mut join.relation)))
}

fn name_of(table: &TableFactor) -> String {
    match table {
        TableFactor::Derived { alias: Some(alias), .. }
        | TableFactor::Function { alias: Some(alias), .. }
        | TableFactor::UNNEST { alias: Some(alias), .. }
        | TableFactor::Table { alias: Some(alias), .. } => alias.name.value.clone(),
        TableFactor::Table { name, .. } => simple_name(name).map(|it| it.value.clone()).unwrap_or_default(),
        _ => String::new(),
    }
}

/// Puts the last queries of `WITH` in the places that read them, as long as each has one.
fn inline_with(query: &mut Query) -> Result<()> {
    while let Some(mut with) = query.with.take() {
        let Some(last) = with.cte_tables.pop() else { break };
        let is_read = |table: &TableFactor| {
            matches!(table, TableFactor::Table { name, args: None, .. }
                if simple_name(name).is_ok_and(|it| it.value == last.alias.name.value))
        };
        let (mut readers, mut is_doubtful) = (0, with.recursive || !last.alias.columns.is_empty());
        is_doubtful |= with.cte_tables.iter().any(|other| other.alias.name == last.alias.name);
        walk(query, &mut |node| {
            readers += usize::from(matches!(&node, Node::Table(table) if is_read(table)));
            is_doubtful |= matches!(&node, Node::Query(inner) if inner.with.is_some());
            Ok(())
        })?;
        if readers != 1 || is_doubtful {
            with.cte_tables.push(last);
            query.with = Some(with);
            break;
        }
        let mut is_done = false;
        walk(query, &mut |node| {
            if let Node::Table(table) = node
                && !is_done
                && is_read(table)
                && let TableFactor::Table { alias, .. } = table
            {
                let alias = alias.take().unwrap_or(TableAlias { explicit: true, ..last.alias.clone() });
                (*table, is_done) = (derived(*last.query.clone(), alias), true);
            }
            Ok(())
        })?;
        query.with = Some(with);
    }
    Ok(())
}

/// Puts the notes at the end of the select list, and lets a record that could not be read pass `WHERE`.
fn carry(select: &mut Select, notes: &[Ident]) {
    for options in select.projection.iter_mut().filter_map(star_options) {
        let mut excluded = match options.opt_exclude.take() {
            Some(ExcludeSelectItem::Single(name)) => vec![name],
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => Vec::new(),
        };
        excluded.extend(notes.iter().cloned().map(Into::into));
        options.opt_exclude = Some(ExcludeSelectItem::Multiple(excluded));
    }
    let item = |note: &Ident| SelectItem::ExprWithAlias {
        expr: Expr::Identifier(note.clone()),
        alias: note.clone(),
    };
    select.projection.extend(notes.iter().map(item));
    if let Some(errors) = notes.iter().find(|note| note.value == Note::Errors.name())
        && let Some(mut condition) = select.selection.take()
    {
        row_in_as_exists(&mut condition);
        let is_unreadable = Expr::IsNotNull(Box::new(Expr::Identifier(errors.clone())));
        select.selection = Some(binary(is_unreadable, BinaryOperator::Or, condition));
    }
}
