//! Follows the columns that a statement fills back through a select list, to those of its tables.

use std::collections::{HashMap, HashSet};

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, JoinConstraint, JoinOperator,
    OrderBy, OrderByKind, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, VisitMut,
    WildcardAdditionalOptions,
};

use crate::common::{ColumnType, Result};
use crate::formats::{Target, Targets};
use crate::syntax::{simple_name, walk_expressions};

/// What a query does with columns, other than to pass them on.
#[derive(Default, Clone)]
pub(super) struct Uses {
    /// How often each name stands where its type matters.
    typed: HashMap<String, usize>,
    /// It may be any column.
    is_unknown: bool,
    /// The names that are given to a function of text.
    as_text: HashSet<String>,
}

fn path_of(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Identifier(name) => Some(vec![&name.value]),
        Expr::CompoundIdentifier(names) => Some(names.iter().map(|name| &*name.value).collect()),
        _ => None,
    }
}

/// The operand of an expression that needs no type but text, and whether it needs that.
fn untyped_operand(expr: &Expr) -> Option<(&Expr, bool)> {
    match expr {
        Expr::IsNull(value) | Expr::IsNotNull(value) => Some((value, false)),
        Expr::Trim { expr, .. } => Some((expr, true)),
        Expr::Function(call) => {
            let name = &*simple_name(&call.name).ok()?.value;
            let FunctionArguments::List(list) = &call.args else { return None };
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(first)) = list.args.first()? else { return None };
            ["btrim", "ltrim", "rtrim", "upper", "lower"].contains(&name).then_some((first, true))
        }
        _ => None,
    }
}

impl Uses {
    /// The order of rows matters only where it picks some.
    pub fn of_order(order: Option<&mut OrderBy>, is_cut: bool) -> Result<Self> {
        let mut uses = Self::default();
        match order.map(|order| &mut order.kind) {
            Some(OrderByKind::Expressions(terms)) => {
                for term in terms.iter_mut().filter(|term| is_cut || path_of(&term.expr).is_none()) {
                    uses.is_unknown |= is_cut && matches!(term.expr, Expr::Value(_));
                    uses.add(&mut term.expr)?;
                }
            }
            Some(OrderByKind::All(_)) => uses.is_unknown = is_cut,
            None => {}
        }
        Ok(uses)
    }

    fn add(&mut self, tree: &mut impl VisitMut) -> Result<()> {
        walk_expressions(tree, &mut |expr| {
            for name in path_of(expr).into_iter().flatten() {
                *self.typed.entry(name.into()).or_default() += 1;
            }
            // The operand has just been counted.
            if let Some((operand, needs_text)) = untyped_operand(expr)
                && let Some(path) = path_of(operand)
            {
                path.iter().for_each(|name| _ = self.typed.entry((*name).into()).and_modify(|it| *it -= 1));
                self.as_text.extend(path.last().filter(|_| needs_text).map(|name| (*name).into()));
            }
            Ok(())
        })
    }

    fn add_clauses(&mut self, select: &mut Select) -> Result<()> {
        for join in select.from.iter_mut().flat_map(|table| &mut table.joins) {
            use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
            | FullOuter(on) = &join.join_operator
            {
                self.is_unknown |= *on == JoinConstraint::Natural;
                if let JoinConstraint::Using(names) = on {
                    self.typed.extend(names.iter().flat_map(simple_name).map(|name| (name.value.clone(), 1)));
                }
            }
            self.add(&mut join.join_operator)?;
        }
        if let GroupByExpr::Expressions(keys, _) = &mut select.group_by {
            keys.iter_mut().filter(|key| path_of(key).is_none()).try_for_each(|key| self.add(key))?;
        }
        self.add(&mut select.distinct)?;
        self.add(&mut select.named_window)?;
        [&mut select.selection, &mut select.having, &mut select.qualify]
            .into_iter()
            .try_for_each(|it| self.add(it))
    }

    fn has(&self, name: &str) -> bool {
        self.is_unknown || self.typed.get(name).is_some_and(|count| *count > 0)
    }

    /// The same targets, for columns that are used like this.
    pub fn over(&self, mut targets: Targets) -> Targets {
        targets.operands.extend(self.typed.keys().filter(|name| self.has(name)).cloned());
        if self.is_unknown {
            let all = targets.by_name.values_mut().chain(&mut targets.by_position);
            all.for_each(|target| *target = target.clone().into_operand());
        }
        targets
    }
}

/// For an item that is a column or a field of one: which of the `tables` it names, its path in that, and its new name.
pub(super) fn passed_on<'a>(
    item: &'a SelectItem,
    tables: &[String],
) -> Option<(Option<usize>, Vec<&'a str>, &'a str)> {
    let (mut path, alias) = match item {
        SelectItem::UnnamedExpr(value) => (path_of(value)?, None),
        SelectItem::ExprWithAlias { expr, alias } => (path_of(expr)?, Some(&*alias.value)),
        _ => return None,
    };
    let table = tables.iter().position(|name| path.len() > 1 && name == path[0]);
    path.drain(..usize::from(table.is_some()));
    let name = alias.or(path.last().copied())?;
    Some((table, path, name))
}

pub(super) fn star_options(item: &mut SelectItem) -> Option<&mut WildcardAdditionalOptions> {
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
) -> Result<Vec<Targets>> {
    let mut uses = uses.clone();
    uses.add_clauses(select)?;
    select
        .projection
        .iter_mut()
        .filter(|item| passed_on(item, tables).is_none())
        .try_for_each(|item| uses.add(item))?;
    Ok((0..tables.len()).map(|table| uses.over(of_table(select, outer, &uses, tables, table))).collect())
}

fn of_table(select: &mut Select, outer: &Targets, uses: &Uses, tables: &[String], table: usize) -> Targets {
    let (mut inner, mut has_star, mut as_text) = (Targets::default(), false, uses.as_text.clone());
    for (position, item) in select.projection.iter_mut().enumerate() {
        if let Some((named, path, name)) = passed_on(item, tables) {
            as_text.remove(path[0]);
            let target = outer.find(if has_star { usize::MAX } else { position }, name);
            if let Some(target) = target.filter(|_| named.is_none_or(|named| named == table)) {
                let is_used = uses.has(name) || path.last().is_some_and(|field| uses.has(field));
                place(&mut inner.by_name, &path, if is_used { target.into_operand() } else { target });
            }
            continue;
        }
        let is_of_another = matches!(item, SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _)
            if simple_name(name).is_ok_and(|name| name.value != tables[table]));
        let Some(options) = star_options(item) else { continue };
        has_star = true;
        if is_of_another {
            continue;
        }
        let replaced: Vec<_> =
            options.opt_replace.iter().flat_map(|it| &it.items).map(|it| &it.column_name.value).collect();
        as_text.retain(|name| replaced.contains(&name));
        inner.by_name.extend(outer.by_name.clone().into_iter().filter(|(name, _)| !replaced.contains(&name)));
        inner.operands.clone_from(&outer.operands);
        if position == 0 && tables.len() == 1 && options.to_string().is_empty() {
            inner.by_position = outer.by_position.clone();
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
