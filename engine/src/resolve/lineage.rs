//! Follows the columns that a statement fills back through a select list, to those of its tables.
//!
//! It goes by names, since no file is open yet. Where it loses a column, the binder's `origins` convert or refuse the values.

use std::collections::HashMap;

use datafusion::sql::sqlparser::ast::{
    CastKind, Expr, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, WildcardAdditionalOptions,
};

use super::uses::{Uses, choices, is_text, path_of};
use crate::common::{ColumnType, Result, qualifies};
use crate::formats::{Firmness, Target, Targets};
use crate::syntax::{excluded, full_name};

/// For an item that is a column or a field of one: which of the `tables` it names, its path in that, and its new name.
fn passed_on<'a>(item: &'a SelectItem, tables: &[String]) -> Option<(Option<usize>, Vec<&'a str>, &'a str)> {
    let (mut path, alias) = match item {
        SelectItem::UnnamedExpr(value) => (path_of(value)?, None),
        SelectItem::ExprWithAlias { expr, alias } => (path_of(expr)?, Some(&*alias.value)),
        _ => return None,
    };
    let table_in = |parts: usize| {
        Some((tables.iter().position(|name| qualifies(&path[..parts].join("."), name))?, parts))
    };
    let (table, parts) = (1..path.len()).rev().find_map(table_in).unzip();
    path.drain(..parts.unwrap_or(0));
    let name = alias.or(path.last().copied())?;
    Some((table, path, name))
}

fn star_options(item: &mut SelectItem) -> Option<&mut WildcardAdditionalOptions> {
    match item {
        SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) => Some(options),
        _ => None,
    }
}

/// The targets of a union's other side, whose columns go where those of the `first` do.
pub(super) fn by_position_of(first: &SetExpr, targets: &Targets) -> Targets {
    let select = match first {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { left, .. } => return by_position_of(left, targets),
        SetExpr::Query(inner) => return by_position_of(&inner.body, targets),
        _ => return Targets::default(),
    };
    let target = |(position, item): (usize, &SelectItem)| {
        let name = match item {
            SelectItem::ExprWithAlias { alias, .. } => &alias.value,
            SelectItem::UnnamedExpr(_) => passed_on(item, &[]).map_or("", |(.., name)| name),
            _ => return None,
        };
        Some(targets.find(position, name).unwrap_or_else(|| Target::new(name, ColumnType::Open)))
    };
    match select.projection.iter().enumerate().map(target).collect() {
        Some(by_position) => Targets { by_position, ..Targets::default() },
        None => targets.clone(),
    }
}

/// The targets of each of a select list's `tables`.
pub(super) fn through(
    select: &mut Select,
    outer: &Targets,
    uses: &Uses,
    tables: &[String],
    keeps_bad_rows: bool,
) -> Result<Vec<Targets>> {
    let mut uses = uses.clone();
    uses.add_clauses(select)?;
    select
        .projection
        .iter_mut()
        .filter(|item| passed_on(item, tables).is_none())
        .try_for_each(|item| uses.add(item))?;
    let mut converted = Vec::new();
    for (position, item) in
        select.projection.iter().enumerate().take_while(|(_, item)| value_of(item).is_some())
    {
        let Some((value, name)) = value_of(item) else { continue };
        match (value, outer.find(position, name).map(|target| target.data_type)) {
            (Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, .. }, _) => {
                converted.extend(path_of(expr).zip(ColumnType::from_sql(data_type).ok()))
            }
            (_, Some(kind)) if is_text(&kind) => {
                choices(value).into_iter().for_each(|choice| uses.take_as_text(choice))
            }
            (_, Some(kind)) => converted
                .extend(choices(value).into_iter().filter_map(path_of).map(|path| (path, kind.clone()))),
            _ => {}
        }
    }
    // The reader can reject a value by its file and line, where the query would only fail.
    let early = converted.into_iter().filter(|_| keeps_bad_rows).filter_map(|(path, kind)| {
        let name = *path.last().filter(|name| uses.has_once(name) && !is_text(&kind))?;
        Some((name.to_owned(), Target { firmness: Firmness::InsteadOfText, ..Target::new(name, kind) }))
    });
    let early: Vec<_> = early.collect();
    let targets_of = |table| {
        let mut targets = uses.over(of_table(select, outer, &uses, tables, table));
        early.iter().cloned().for_each(|(name, target)| _ = targets.by_name.entry(name).or_insert(target));
        targets
    };
    Ok((0..tables.len()).map(targets_of).collect())
}

/// With its alias.
fn value_of(item: &SelectItem) -> Option<(&Expr, &str)> {
    match item {
        SelectItem::UnnamedExpr(value) => Some((value, "")),
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, &alias.value)),
        _ => None,
    }
}

fn of_table(select: &mut Select, outer: &Targets, uses: &Uses, tables: &[String], table: usize) -> Targets {
    let mut inner = Targets::default();
    let mut has_star = false;
    let mut as_text = uses.as_text.clone();
    let width = select.projection.len();
    let last_star = select.projection.iter_mut().rposition(|item| star_options(item).is_some());
    for (position, item) in select.projection.iter_mut().enumerate() {
        if let Some((named, path, name)) = passed_on(item, tables) {
            as_text.remove(path[0]);
            // After the last star, an item is counted from the end.
            let from_end =
                outer.by_position.len().checked_sub(width - position).filter(|_| Some(position) > last_star);
            let target = outer.find(if has_star { from_end.unwrap_or(usize::MAX) } else { position }, name);
            if let Some(target) = target.filter(|_| named.is_none_or(|named| named == table)) {
                let is_used = uses.has(name) || path.last().is_some_and(|field| uses.has(field));
                place(&mut inner.by_name, &path, if is_used { target.into_operand() } else { target });
            }
            continue;
        }
        let is_of_another = matches!(item, SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _)
            if full_name(name).is_ok_and(|name| !qualifies(&name.value, &tables[table])));
        let is_of_this_alone = tables.len() == 1 || matches!(item, SelectItem::QualifiedWildcard(..));
        let Some(options) = star_options(item) else { continue };
        let is_first_star = !std::mem::replace(&mut has_star, true);
        if is_of_another {
            continue;
        }
        let replaced: Vec<_> =
            options.opt_replace.iter().flat_map(|it| &it.items).map(|it| &it.column_name.value).collect();
        as_text.retain(|name| replaced.contains(&name));
        inner.by_name.extend(outer.by_name.clone().into_iter().filter(|(name, _)| !replaced.contains(&name)));
        inner.operands.clone_from(&outer.operands);
        if is_first_star && Some(position) == last_star && is_of_this_alone {
            let end = outer.by_position.len().saturating_sub(width - 1 - position);
            let targets = outer.by_position.get(position..end).unwrap_or_default().to_vec();
            if !targets.is_empty() {
                inner.by_name.extend(
                    replaced
                        .iter()
                        .filter(|name| !as_text.contains(**name))
                        .map(|&name| (name.clone(), Target::new(name, ColumnType::Open))),
                );
            }
            match excluded(options).unwrap_or_default() {
                left_out if left_out.is_empty() => inner.by_position = targets,
                left_out if !uses.is_unknown && !targets.is_empty() => {
                    inner.all_but =
                        Some((left_out.into_iter().map(|name| name.value.clone()).collect(), targets))
                }
                _ => {}
            }
        }
    }
    for name in as_text.into_iter().filter(|name| !uses.has(name)) {
        inner.by_name.entry(name).or_insert_with_key(|name| Target::new(name, ColumnType::Text));
    }
    inner
}

fn place(targets: &mut HashMap<String, Target>, path: &[&str], target: Target) {
    match path {
        [] => {}
        [name] => _ = targets.insert((*name).into(), target),
        [name, rest @ ..] => {
            let parent = targets.entry((*name).into()).or_insert_with(|| Target::new(name, ColumnType::Open));
            place(&mut parent.fields, rest, target);
        }
    }
}
