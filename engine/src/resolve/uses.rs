//! What a query does with the columns of its tables, as far as their names show.

use std::collections::{HashMap, HashSet};

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr,
    JoinConstraint, JoinOperator, OrderBy, OrderByKind, Select, Subscript, TableFactor, Value, VisitMut,
};

use crate::common::{ColumnType, Result};
use crate::formats::Targets;
use crate::syntax::{simple_name, walk_expressions};

/// For a column, or a field of one.
pub(super) fn path_of(expr: &Expr) -> Option<Vec<&str>> {
    match expr {
        Expr::Identifier(name) => Some(vec![&name.value]),
        Expr::CompoundIdentifier(names) => Some(names.iter().map(|name| &*name.value).collect()),
        Expr::Nested(inner) => path_of(inner),
        Expr::CompoundFieldAccess { root, access_chain } => {
            let mut path = path_of(root)?;
            for step in access_chain {
                path.push(match step {
                    AccessExpr::Dot(Expr::Identifier(name)) => &name.value,
                    AccessExpr::Subscript(Subscript::Index { index: Expr::Value(key) }) => match &key.value {
                        Value::SingleQuotedString(name) => name,
                        _ => return None,
                    },
                    _ => return None,
                });
            }
            Some(path)
        }
        _ => None,
    }
}

/// Those of a call of one of the `functions`.
fn arguments_of<'a>(expr: &'a Expr, functions: &[&str]) -> Vec<&'a Expr> {
    let Expr::Function(call) = expr else { return Vec::new() };
    let (FunctionArguments::List(list), Ok(name)) = (&call.args, simple_name(&call.name)) else {
        return Vec::new();
    };
    let plain = |argument: &'a FunctionArg| {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) = argument { Some(value) } else { None }
    };
    list.args.iter().filter(|_| functions.contains(&&*name.value)).filter_map(plain).collect()
}

pub(super) fn is_text(kind: &ColumnType) -> bool {
    matches!(kind, ColumnType::Text | ColumnType::BoundedText(_))
}

/// The operands that an expression takes as text.
fn text_operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Trim { expr, .. } => vec![expr],
        Expr::Cast { expr, data_type, .. }
            if ColumnType::from_sql(data_type).is_ok_and(|kind| is_text(&kind)) =>
        {
            vec![expr]
        }
        Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => vec![left, right],
        _ => arguments_of(expr, &["btrim", "ltrim", "rtrim", "upper", "lower", "concat", "concat_ws"]),
    }
}

/// The operands of which an expression gives one, unchanged.
pub(super) fn choices(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case { conditions, else_result, .. } => {
            conditions.iter().map(|it| &it.result).chain(else_result.as_deref()).collect()
        }
        _ => {
            let first = arguments_of(expr, &["any_value", "first_value", "last_value", "max_by", "min_by"])
                .into_iter()
                .take(1);
            first.chain(arguments_of(expr, &["coalesce", "ifnull", "nvl"])).collect()
        }
    }
}

/// What a query does with columns, other than to pass them on.
#[derive(Default, Clone)]
pub(super) struct Uses {
    /// How often each name stands where its type matters.
    typed: HashMap<String, usize>,
    /// It may be any column.
    pub is_unknown: bool,
    /// The names that are given to a function of text.
    pub as_text: HashSet<String>,
}

impl Uses {
    pub fn of_any_column() -> Self {
        Self { is_unknown: true, ..Self::default() }
    }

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

    pub fn add(&mut self, tree: &mut impl VisitMut) -> Result<()> {
        walk_expressions(tree, &mut |expr| {
            // A path in brackets or with a subscript has been counted by its parts.
            for name in path_of(expr)
                .filter(|_| matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)))
                .into_iter()
                .flatten()
            {
                *self.typed.entry(name.into()).or_default() += 1;
            }
            // The operand has just been counted.
            match expr {
                Expr::IsNull(value) | Expr::IsNotNull(value) => self.forget(value),
                _ => text_operands(expr).into_iter().for_each(|operand| self.take_as_text(operand)),
            }
            Ok(())
        })
    }

    /// Takes back the count of one use.
    fn forget(&mut self, operand: &Expr) {
        for name in path_of(operand).into_iter().flatten() {
            self.typed.entry(name.into()).and_modify(|count| *count = count.saturating_sub(1));
        }
    }

    pub fn take_as_text(&mut self, operand: &Expr) {
        self.forget(operand);
        self.as_text.extend(path_of(operand).and_then(|path| Some((*path.last()?).into())));
    }

    pub fn has_once(&self, name: &str) -> bool {
        !self.is_unknown && self.typed.get(name) == Some(&1)
    }

    pub fn add_clauses(&mut self, select: &mut Select) -> Result<()> {
        let is_nested = |table: &TableFactor| matches!(table, TableFactor::NestedJoin { .. });
        self.is_unknown |= select
            .from
            .iter()
            .any(|it| is_nested(&it.relation) || it.joins.iter().any(|it| is_nested(&it.relation)));
        for join in select.from.iter_mut().flat_map(|table| &mut table.joins) {
            use JoinOperator::{AsOf, FullOuter, Join, Left, Right};
            if let Join(on) | Left(on) | Right(on) | FullOuter(on) | AsOf { constraint: on, .. } =
                &join.join_operator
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

    pub fn has(&self, name: &str) -> bool {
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
