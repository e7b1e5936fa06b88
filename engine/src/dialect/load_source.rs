//! The file behind the query that a statement writes from.
//!
//! Where that query takes one file row by row, the reader is told the columns that its values are bound for. It may
//! then also hand on the records that it cannot read, whose notes the query is made to carry.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, ExcludeSelectItem, Expr, GroupByExpr, Ident, Query, Select, SelectItem, SetExpr,
    TableFactor, VisitMut, WildcardAdditionalOptions,
};

use super::parse::simple_name;
use super::planner::Planner;
use super::readers::Intake;
use super::standard_forms::row_in_as_exists;
use super::syntax::{binary, quoted};
use super::walk::{walk_expressions, walk_own_expressions};
use crate::error::Result;
use crate::formats::{Note, Targets};
use crate::types::ColumnType;

impl Planner<'_> {
    /// Opens the file of a query that has not been planned yet.
    pub fn bind_for(&self, query: &mut Query, targets: Targets) -> Result<()> {
        self.open_source(query, Intake { targets, keeps_bad_rows: false }).map(drop)
    }

    /// Gives the names of the notes that the query's columns now end with.
    pub(super) fn open_source(&self, query: &mut Query, intake: Intake) -> Result<Vec<Ident>> {
        let Some(select) = self.row_by_row(query)? else { return Ok(Vec::new()) };
        let intake = Intake { targets: through(select, intake.targets)?, ..intake };
        let notes = match &mut select.from[0].relation {
            TableFactor::Derived { alias: Some(alias), .. }
            | TableFactor::Table { alias: Some(alias), .. }
                if !alias.columns.is_empty() =>
            {
                Vec::new()
            }
            TableFactor::Derived { subquery, .. } => self.open_source(subquery, intake)?,
            table @ TableFactor::Table { .. } => self.with_intake(intake, || self.open_table(table))?,
            _ => Vec::new(),
        };
        for (column, name) in select.projection.iter().filter_map(passed_on) {
            if self.findings.is_guessed(&column.value) {
                self.findings.note_guess(&name.value);
            }
        }
        if !notes.is_empty() {
            carry(select, &notes);
        }
        Ok(notes)
    }

    /// The query's `SELECT`, if each of its rows comes from one row of one table.
    fn row_by_row<'q>(&self, query: &'q mut Query) -> Result<Option<&'q mut Select>> {
        let is_bare = query.with.is_none()
            && query.order_by.is_none()
            && query.limit_clause.is_none()
            && query.fetch.is_none()
            && query.pipe_operators.is_empty();
        let select = match &mut *query.body {
            SetExpr::Select(select) if is_bare => select,
            SetExpr::Query(inner) if is_bare => return self.row_by_row(inner),
            _ => return Ok(None),
        };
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
        Ok((!joins_rows).then_some(&mut **select))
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

/// The column that an item is, and the name that it gives it.
fn passed_on(item: &SelectItem) -> Option<(&Ident, &Ident)> {
    let (value, alias) = match item {
        SelectItem::UnnamedExpr(value) => (value, None),
        SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
        _ => return None,
    };
    let column = match value {
        Expr::Identifier(name) => name,
        Expr::CompoundIdentifier(names) if names.len() == 2 => &names[1],
        _ => return None,
    };
    Some((column, alias.unwrap_or(column)))
}

fn star_options(item: &mut SelectItem) -> Option<&mut WildcardAdditionalOptions> {
    match item {
        SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) => Some(options),
        _ => None,
    }
}

fn add_names(tree: &mut impl VisitMut, names: &mut HashSet<String>) -> Result<()> {
    walk_expressions(tree, &mut |expr| {
        match expr {
            Expr::Identifier(name) => _ = names.insert(name.value.clone()),
            Expr::CompoundIdentifier(parts) => names.extend(parts.iter().map(|part| part.value.clone())),
            _ => {}
        }
        Ok(())
    })
}

/// The targets of a select list's input.
fn through(select: &mut Select, outer: Targets) -> Result<Targets> {
    let (mut inner, mut computed_from, mut has_star) = (Targets::default(), HashSet::new(), false);
    add_names(&mut select.selection, &mut computed_from)?;
    for (position, item) in select.projection.iter_mut().enumerate() {
        if let Some((column, name)) = passed_on(item) {
            let by_position = outer.by_position.get(position).filter(|_| !has_star);
            inner.by_name.extend(
                outer.by_name.get(&name.value).or(by_position).map(|it| (column.value.clone(), it.clone())),
            );
            continue;
        }
        add_names(item, &mut computed_from)?;
        let Some(options) = star_options(item) else { continue };
        let replaced: Vec<_> =
            options.opt_replace.iter().flat_map(|it| &it.items).map(|it| &it.column_name.value).collect();
        inner.by_name.extend(outer.by_name.clone().into_iter().filter(|(name, _)| !replaced.contains(&name)));
        if position == 0 && options.to_string().is_empty() {
            inner.by_position = outer.by_position.clone();
        }
        has_star = true;
    }
    // As text, a value would compare and compute otherwise.
    let is_text = |kind: &ColumnType| kind.to_open_arrow().is_string();
    inner.by_name.retain(|name, target| !(computed_from.contains(name) && is_text(&target.data_type)));
    if !computed_from.is_empty() {
        inner
            .by_position
            .iter_mut()
            .filter(|it| is_text(&it.data_type))
            .for_each(|it| it.data_type = ColumnType::Open);
    }
    Ok(inner)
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
