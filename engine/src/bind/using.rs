//! Spells out the names that DataFusion would resolve wrongly: `USING` and `NATURAL` joins, and columns that an alias shadows.
//!
//! The shared column is the left side's, the right side's in a right join, and the first that is not NULL in a full
//! join. DataFusion takes the side whose alias sorts first, which in an outer join may be NULL.

use std::collections::HashSet;
use std::mem;

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Cte, ExcludeSelectItem, Expr, Ident, Join, JoinConstraint, JoinOperator, OrderBy,
    OrderByKind, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableAlias,
    TableFactor, TableWithJoins, Value, VisitMut, WildcardAdditionalOptions, With,
};

use super::planner::Planner;
use super::shadowed_columns::{hide_sort_keys, may_sort_by_shadowed, sort_by_columns};
use super::standard_forms::row_in_as_exists;
use crate::common::{Error, Result};
use crate::syntax::{
    Node, alias, binary, call, derived, quoted, select_all, simple_name, walk, walk_own_expressions,
};

/// Also for `* REPLACE`, where DataFusion would pass over a column that does not exist.
pub(super) fn needs_spelling_out(select: &mut Select) -> bool {
    let replaces = |item: &SelectItem| match item {
        SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) => {
            options.opt_replace.is_some()
        }
        _ => false,
    };
    select.projection.iter().any(replaces) || shares_columns(&mut select.from)
}

fn shares_columns(from: &mut [TableWithJoins]) -> bool {
    let nested = |factor: &mut TableFactor| match factor {
        TableFactor::NestedJoin { table_with_joins, .. } => {
            shares_columns(std::slice::from_mut(table_with_joins))
        }
        _ => false,
    };
    let shares = |join: &mut Join| {
        nested(&mut join.relation)
            || matches!(
                parts(&mut join.join_operator),
                Some((_, JoinConstraint::Using(_) | JoinConstraint::Natural))
            )
    };
    from.iter_mut().any(|item| nested(&mut item.relation) || item.joins.iter_mut().any(shares))
}

pub(super) fn spell_out_using(planner: &Planner, tree: &mut impl VisitMut) -> Result<()> {
    Speller { planner, scopes: Vec::new(), unnamed: 0, sort_keys: Vec::new() }.walk(tree)
}

struct Speller<'a> {
    planner: &'a Planner<'a>,
    /// The `WITH` of each enclosing query, which is taken out of it meanwhile.
    scopes: Vec<Option<With>>,
    unnamed: usize,
    /// The columns that the query in hand has been given only to be sorted by.
    sort_keys: Vec<Ident>,
}

/// What `*` stands for, in part.
#[expect(clippy::large_enum_variant, reason = "nearly all are columns")]
enum Visible {
    Column {
        name: String,
        value: Expr,
        is_shared: bool,
    },
    /// All columns of a table that cannot be planned by itself, as a lateral one, and why.
    Unknown(Ident, Error),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    LeftFirst,
    RightFirst,
    Full,
    LeftOnly,
    RightOnly,
}

fn parts(operator: &mut JoinOperator) -> Option<(Kind, &mut JoinConstraint)> {
    use JoinOperator as J;
    Some(match operator {
        J::Join(on) | J::Inner(on) | J::Left(on) | J::LeftOuter(on) | J::CrossJoin(on) => {
            (Kind::LeftFirst, on)
        }
        J::Right(on) | J::RightOuter(on) => (Kind::RightFirst, on),
        J::FullOuter(on) => (Kind::Full, on),
        J::Semi(on) | J::LeftSemi(on) | J::Anti(on) | J::LeftAnti(on) => (Kind::LeftOnly, on),
        J::RightSemi(on) | J::RightAnti(on) => (Kind::RightOnly, on),
        _ => return None,
    })
}

impl Speller<'_> {
    fn walk(&mut self, tree: &mut impl VisitMut) -> Result<()> {
        walk(tree, &mut |node| match node {
            Node::Query(query) => self.enter(query.with.take()),
            Node::QueryEnd(query) => {
                self.body(&mut query.body, query.order_by.as_mut())?;
                hide_sort_keys(query, mem::take(&mut self.sort_keys));
                query.with = self.scopes.pop().flatten();
                Ok(())
            }
            _ => Ok(()),
        })
    }

    fn enter(&mut self, mut with: Option<With>) -> Result<()> {
        let recursive = with.as_ref().is_some_and(|with| with.recursive);
        let definitions = with.as_mut().map(|with| mem::take(&mut with.cte_tables));
        self.scopes.push(with);
        for mut definition in definitions.into_iter().flatten() {
            // A recursive query sees itself, and nothing but the names of its columns is wanted here.
            if recursive {
                self.defined().for_each(|defined| defined.push(definition.clone()));
            }
            self.walk(&mut *definition.query)?;
            if let Some(defined) = self.defined().next() {
                defined.truncate(defined.len() - usize::from(recursive));
                defined.push(definition);
            }
        }
        Ok(())
    }

    fn defined(&mut self) -> impl Iterator<Item = &mut Vec<Cte>> {
        self.scopes.last_mut().into_iter().flatten().map(|with| &mut with.cte_tables)
    }

    fn body(&mut self, body: &mut SetExpr, order: Option<&mut OrderBy>) -> Result<()> {
        match body {
            SetExpr::SetOperation { left, right, .. } => {
                self.body(left, None).and_then(|()| self.body(right, None))
            }
            SetExpr::Select(select) => self.select(select, order),
            _ => Ok(()),
        }
    }

    fn select(&mut self, select: &mut Select, mut order: Option<&mut OrderBy>) -> Result<()> {
        if !needs_spelling_out(select) && !may_sort_by_shadowed(select, order.as_deref_mut())? {
            return Ok(());
        }
        let (mut from, mut visible) = (mem::take(&mut select.from), Vec::new());
        for item in &mut from {
            visible.extend(self.joins(item)?);
        }
        let column = |name: &Ident| match named(&visible, name).collect::<Vec<_>>()[..] {
            [(_, value, _)] => Some(value.clone()),
            _ => None,
        };
        self.sort_keys = sort_by_columns(self.planner.session, select, order.as_deref_mut(), &column)?;
        for item in mem::take(&mut select.projection) {
            check_replaced(&item, &visible)?;
            match item {
                SelectItem::Wildcard(options) => select.projection.extend(expand(&visible, options)?),
                SelectItem::UnnamedExpr(Expr::Identifier(name)) if shared(&visible, &name).is_some() => {
                    select
                        .projection
                        .push(SelectItem::ExprWithAlias { expr: Expr::Identifier(name.clone()), alias: name })
                }
                other => select.projection.push(other),
            }
        }
        qualify(select, &visible)?;
        select.selection.iter_mut().for_each(row_in_as_exists);
        select.from = from;
        let Some(OrderBy { kind: OrderByKind::Expressions(terms), .. }) = order else { return Ok(()) };
        let is_result = |term: &Expr| {
            select.projection.iter().any(|item| {
                matches!((item, term), (SelectItem::ExprWithAlias { alias, .. }, Expr::Identifier(name)) if alias.value == name.value)
            })
        };
        terms
            .iter_mut()
            .filter(|term| !is_result(&term.expr))
            .try_for_each(|term| qualify(&mut term.expr, &visible))
    }

    fn joins(&mut self, item: &mut TableWithJoins) -> Result<Vec<Visible>> {
        let mut left = self.columns(&mut item.relation)?;
        for join in &mut item.joins {
            let mut right = self.columns(&mut join.relation)?;
            let Some((kind, constraint)) = parts(&mut join.join_operator) else { continue };
            if let JoinConstraint::On(condition) = constraint {
                let count = left.len();
                left.append(&mut right);
                qualify(condition, &left)?;
                right = left.split_off(count);
            } else if let Some(keys) = keys(constraint, &left, &right)? {
                let equalities = keys.iter().map(|key| share(key, kind, &mut left, &mut right));
                let all = equalities.collect::<Result<Vec<_>>>()?.into_iter();
                let all = all.reduce(|all, next| binary(all, BinaryOperator::And, next));
                *constraint = JoinConstraint::On(all.unwrap_or(Expr::value(Value::Boolean(true))));
            }
            match kind {
                Kind::LeftOnly => {}
                Kind::RightOnly => left = right,
                _ => left.extend(right),
            }
        }
        Ok(left)
    }

    fn columns(&mut self, factor: &mut TableFactor) -> Result<Vec<Visible>> {
        if let TableFactor::NestedJoin { table_with_joins, alias } = factor {
            let Some(alias) = alias.take() else { return self.joins(table_with_joins) };
            let mut whole = select_all(factor.clone());
            self.body(&mut whole.body, None)?;
            *factor = derived(whole, alias);
        }
        let table = match factor {
            TableFactor::Table { name, alias: None, args: None, .. } => simple_name(name)?.clone(),
            TableFactor::Table { alias: given, .. }
            | TableFactor::Derived { alias: given, .. }
            | TableFactor::Function { alias: given, .. }
            | TableFactor::UNNEST { alias: given, .. } => {
                self.unnamed += 1;
                given.get_or_insert_with(|| alias(&format!("FROM {}", self.unnamed), [])).name.clone()
            }
            _ => return Err(Error::unsupported(format!("joining {factor} by USING"))),
        };
        let column = |name: String| Visible::Column {
            value: Expr::CompoundIdentifier(vec![table.clone(), quoted(&name)]),
            name,
            is_shared: false,
        };
        Ok(match self.names(factor, &table) {
            Ok(names) => names.into_iter().map(column).collect(),
            Err(error) => vec![Visible::Unknown(table, error)],
        })
    }

    fn names(&self, factor: &mut TableFactor, table: &Ident) -> Result<Vec<String>> {
        let mut defined = self.scopes.iter().flatten().flat_map(|with| &with.cte_tables);
        match factor {
            TableFactor::Table { alias: Some(TableAlias { columns, .. }), .. }
            | TableFactor::Derived { alias: Some(TableAlias { columns, .. }), .. }
                if !columns.is_empty() =>
            {
                Ok(columns.iter().map(|column| column.name.value.clone()).collect())
            }
            TableFactor::Table { name, alias, args: None, .. } => {
                let name = simple_name(name)?;
                match defined.rfind(|cte| cte.alias.name.value == name.value) {
                    Some(cte) => self
                        .names(&mut derived(Query::clone(&cte.query), cte.alias.clone()), table)
                        .or_else(|_| self.planned_names(factor)),
                    None => {
                        // The plan is kept, or each view would be planned twice, and a view of it four times.
                        let relation =
                            self.planner.relation(&name.value).map_err(|error| error.at(name.span))?;
                        let names =
                            relation.schema().fields().iter().map(|field| field.name().clone()).collect();
                        if relation.get_logical_plan().is_some() {
                            *factor = self.planner.add_planned(relation, alias.take(), table.clone());
                        }
                        Ok(names)
                    }
                }
            }
            TableFactor::Derived { subquery, .. } => match written_names(&subquery.body) {
                Some(names) => Ok(names),
                None => self.planned_names(factor),
            },
            _ => self.planned_names(factor),
        }
    }

    fn planned_names(&self, factor: &TableFactor) -> Result<Vec<String>> {
        let mut query = select_all(factor.clone());
        for with in self.scopes.iter().rev().flatten() {
            query = select_all(derived(query, alias("SCOPE", [])));
            query.with = Some(With { with_token: AttachedToken::empty(), ..with.clone() });
        }
        let plan = self.planner.table_uses.without_counting(|| self.planner.plan(query, None))?;
        Ok(plan.schema().fields().iter().map(|field| field.name().clone()).collect())
    }
}

fn written_names(body: &SetExpr) -> Option<Vec<String>> {
    let name = |item: &SelectItem| match item {
        SelectItem::ExprWithAlias { alias: name, .. } | SelectItem::UnnamedExpr(Expr::Identifier(name)) => {
            Some(name.value.clone())
        }
        SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) if parts.len() == 2 => {
            Some(parts[1].value.clone())
        }
        _ => None,
    };
    match body {
        SetExpr::Select(select) => select.projection.iter().map(name).collect(),
        SetExpr::SetOperation { left, set_quantifier, .. }
            if !set_quantifier.to_string().ends_with("NAME") =>
        {
            written_names(left)
        }
        _ => None,
    }
}

fn keys(constraint: &JoinConstraint, left: &[Visible], right: &[Visible]) -> Result<Option<Vec<Ident>>> {
    match constraint {
        JoinConstraint::Using(keys) => keys.iter().map(|key| simple_name(key).cloned().map(Some)).collect(),
        JoinConstraint::Natural => {
            require_known(left).and(require_known(right))?;
            let in_both = names_of(left).filter(|name| names_of(right).any(|other| other == *name));
            Ok(Some(in_both.map(quoted).collect()))
        }
        _ => Ok(None),
    }
}

/// Makes one column of the two that have this name, and gives the condition that they are equal.
fn share(key: &Ident, kind: Kind, left: &mut [Visible], right: &mut Vec<Visible>) -> Result<Expr> {
    let ((on_left, left_value), (on_right, right_value)) = (find(left, key)?, find(right, key)?);
    let value = match kind {
        Kind::LeftFirst | Kind::LeftOnly => left_value.clone(),
        Kind::RightFirst | Kind::RightOnly => right_value.clone(),
        Kind::Full => call("coalesce", vec![left_value.clone(), right_value.clone()]),
    };
    if kind != Kind::RightOnly {
        left[on_left] = Visible::Column { name: key.value.clone(), value, is_shared: true };
        right.remove(on_right);
    }
    Ok(binary(left_value, BinaryOperator::Eq, right_value))
}

fn named<'a>(visible: &'a [Visible], key: &Ident) -> impl Iterator<Item = (usize, &'a Expr, bool)> {
    visible.iter().enumerate().filter_map(|(position, column)| match column {
        Visible::Column { name, value, is_shared } if *name == key.value => {
            Some((position, value, *is_shared))
        }
        _ => None,
    })
}

fn find(side: &[Visible], key: &Ident) -> Result<(usize, Expr)> {
    let error = match named(side, key).collect::<Vec<_>>()[..] {
        [(position, value, _)] => return Ok((position, value.clone())),
        [] => require_known(side).map(|()| Error::not_found("column", &key.value, names_of(side)))?,
        _ => Error::sql(format!("one side of the join has several columns named {}", key.value)),
    };
    Err(error.at(key.span))
}

fn names_of(visible: &[Visible]) -> impl Iterator<Item = &str> {
    visible.iter().filter_map(|column| match column {
        Visible::Column { name, .. } => Some(name.as_str()),
        Visible::Unknown(..) => None,
    })
}

fn require_known(visible: &[Visible]) -> Result<()> {
    visible.iter().try_for_each(|column| match column {
        Visible::Column { .. } => Ok(()),
        Visible::Unknown(_, error) => Err(error.clone()),
    })
}

/// `None` also if the name is ambiguous, which the planner then reports.
fn shared<'a>(visible: &'a [Visible], name: &Ident) -> Option<&'a Expr> {
    match named(visible, name).collect::<Vec<_>>()[..] {
        [(_, value, true)] => Some(value),
        _ => None,
    }
}

fn qualify(tree: &mut impl VisitMut, visible: &[Visible]) -> Result<()> {
    walk_own_expressions(tree, &mut |expr| {
        if let Expr::Identifier(name) = expr
            && let Some(value) = shared(visible, name)
        {
            *expr = value.clone();
        }
        Ok(())
    })
}

/// Each column that `t.* REPLACE` names must be one of `t`.
fn check_replaced(item: &SelectItem, visible: &[Visible]) -> Result<()> {
    let SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) = item
    else {
        return Ok(());
    };
    let table = simple_name(table)?;
    let is_own = |(_, value, is_shared): (usize, &Expr, bool)| {
        is_shared || matches!(value, Expr::CompoundIdentifier(names) if names[0].value == table.value)
    };
    for name in options.opt_replace.iter().flat_map(|replace| &replace.items).map(|item| &item.column_name) {
        if !named(visible, name).any(is_own) {
            require_known(visible)?;
            return Err(Error::sql(format!("{table} has no column {name}")).at(name.span));
        }
    }
    Ok(())
}

fn expand(visible: &[Visible], options: WildcardAdditionalOptions) -> Result<Vec<SelectItem>> {
    if options.opt_ilike.is_some() || options.opt_rename.is_some() || options.opt_alias.is_some() {
        return Err(Error::unsupported(format!("*{options}")));
    }
    let excluded = match options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => vec![name],
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => Vec::new(),
    };
    let mut excluded = excluded.iter().map(|name| simple_name(name).cloned()).collect::<Result<Vec<_>>>()?;
    if let Some(except) = options.opt_except {
        excluded.extend([except.first_element].into_iter().chain(except.additional_elements));
    }
    let replaced = options.opt_replace.map_or(Vec::new(), |replace| replace.items);
    let mut named = HashSet::new();
    for name in excluded.iter().chain(replaced.iter().map(|item| &item.column_name)) {
        find(visible, name)?;
        if !named.insert(&name.value) {
            return Err(Error::sql(format!("{} is named twice after *", name.value)).at(name.span));
        }
    }
    let item = |column: &Visible| match column {
        Visible::Unknown(table, _) => {
            let table = SelectItemQualifiedWildcardKind::ObjectName(table.clone().into());
            Some(SelectItem::QualifiedWildcard(table, Default::default()))
        }
        Visible::Column { name, .. } if excluded.iter().any(|other| other.value == *name) => None,
        Visible::Column { name, value, .. } => {
            let replacement = replaced.iter().find(|item| item.column_name.value == *name);
            Some(match replacement.map_or(value, |item| &item.expr).clone() {
                own @ Expr::CompoundIdentifier(_) if replacement.is_none() => SelectItem::UnnamedExpr(own),
                expr => SelectItem::ExprWithAlias { expr, alias: quoted(name) },
            })
        }
    };
    Ok(visible.iter().filter_map(item).collect())
}
