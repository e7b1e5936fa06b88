//! The select list.

use std::slice;

use datafusion::arrow::datatypes::DataType;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::{
    self, Ident, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use crate::bind::binder::Binder;
use crate::bind::scope::{Alias, Column, Rank, Scope};
use crate::common::{Error, Result, fold_case};
use crate::syntax::{column_named, excluded, full_name};

/// `resolve` has given each item of a select list that is no column its text for an alias.
const UNNAMED: &str = "?column?";

#[derive(Default)]
pub(super) struct SelectList<'a> {
    pub items: Vec<Column>,
    /// The items that no star stands for: the position of each, and its text.
    pub written: Vec<(usize, &'a ast::Expr)>,
}

impl SelectList<'_> {
    pub fn aliases(
        &self,
        rank: impl Fn(&str) -> Rank,
        computed_as: impl Fn(usize) -> Option<String>,
    ) -> Vec<Alias> {
        let alias = |&(position, _): &(usize, _)| {
            let Column { name, value, .. } = &self.items[position];
            Alias {
                name: name.clone(),
                value: value.clone(),
                rank: rank(name),
                computed_as: computed_as(position),
            }
        };
        self.written.iter().map(alias).collect()
    }

    /// For a key that is a number, the item that it counts to.
    pub fn position(&self, key: &ast::Expr, clause: &str) -> Result<Option<usize>> {
        let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(number, _), span }) = key else {
            return if let ast::Expr::Nested(inner) = key { self.position(inner, clause) } else { Ok(None) };
        };
        let position = number.parse::<usize>().ok().filter(|number| (1..=self.items.len()).contains(number));
        let missing = || {
            format!(
                "{number} in {clause} is no position in the select list, which ends at {}",
                self.items.len()
            )
        };
        Ok(Some(position.ok_or_else(|| Error::sql(missing()).at(*span))? - 1))
    }

    pub fn values(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.items.iter_mut().map(|item| &mut item.value)
    }
}

impl Binder<'_> {
    pub(super) fn select_list<'a>(&self, items: &'a [SelectItem], scope: &Scope) -> Result<SelectList<'a>> {
        let mut list = SelectList::default();
        let mut aliased = Vec::new();
        for item in items {
            let (expr, alias) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, None),
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                SelectItem::Wildcard(options) => {
                    list.items.extend(self.star(None, options, scope)?);
                    continue;
                }
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    list.items.extend(self.star(Some(&full_name(table)?), options, scope)?);
                    continue;
                }
                other => return Err(Error::unsupported(other)),
            };
            let mut column = self.column(expr, scope)?;
            if let Some(fields) = unnested_fields(&column.value, scope) {
                list.items.extend(fields);
                continue;
            } else if let Some(alias) = alias {
                aliased.push(list.items.len());
                column.table = None;
                column.rename(self.spellings.of(alias));
            }
            list.written.push((list.items.len(), expr));
            list.items.push(column);
        }
        // A field gives way to any other item of its name.
        let clashes = |&(at, written): &(usize, &ast::Expr)| {
            let item = &list.items[at];
            let is_field = matches!(written, ast::Expr::CompoundIdentifier(path) if path.last().is_some_and(|it| it.value == item.name))
                && matches!(&item.value, Expr::ScalarFunction(call) if call.name() == "get_field");
            is_field
                && !aliased.contains(&at)
                && list.items.iter().filter(|other| other.name == item.name).count() > 1
        };
        for (at, written) in list.written.iter().copied().filter(clashes).collect::<Vec<_>>() {
            list.items[at].rename(written.to_string());
        }
        if list.items.is_empty() {
            return Err(Error::sql("the select list has no columns"));
        }
        Ok(list)
    }

    /// The expression, under the name that it has without an alias.
    pub(in crate::bind) fn column(&self, expr: &ast::Expr, scope: &Scope) -> Result<Column> {
        let path = match expr {
            ast::Expr::Identifier(name) => slice::from_ref(name),
            ast::Expr::CompoundIdentifier(path) => path,
            ast::Expr::Nested(inner) => return self.column(inner, scope),
            ast::Expr::Subquery(query) => {
                let (rows, column) = self.one_column(query, scope)?;
                return Ok(Column {
                    origin: column.origin,
                    ..Column::new(UNNAMED.into(), Expr::ScalarSubquery(rows))
                });
            }
            _ => return Ok(self.computed_column(UNNAMED.into(), self.expression(expr, scope)?, scope)),
        };
        let found = scope.resolve(path)?;
        let value = self.fields_of(found.value, found.fields, scope)?;
        Ok(match found.column {
            Some(column) if found.fields.is_empty() => Column { value, ..column.clone() },
            _ => self.computed_column(
                column_named(expr).map(|name| self.spellings.of(name)).unwrap_or_default(),
                value,
                scope,
            ),
        })
    }

    pub(super) fn computed_column(&self, name: String, value: Expr, scope: &Scope) -> Column {
        Column { origin: self.origin_of(&value, scope), ..Column::new(name, value) }
    }

    fn star(
        &self,
        table: Option<&Ident>,
        options: &WildcardAdditionalOptions,
        scope: &Scope,
    ) -> Result<Vec<Column>> {
        Error::refuse(&[
            ("ILIKE after *", options.opt_ilike.is_some()),
            ("RENAME after *", options.opt_rename.is_some()),
        ])?;
        let qualifier = table.map(|table| fold_case(&table.value));
        let is_meant =
            |column: &&Column| qualifier.as_ref().map_or(!column.needs_table, |table| column.is_of(table));
        let mut columns: Vec<_> = scope.columns.iter().filter(is_meant).cloned().collect();
        if columns.is_empty() {
            let tables = scope.columns.iter().filter_map(|column| column.table.as_deref());
            return Err(match table {
                Some(table) => Error::not_found("table", &table.value, tables).at(table.span),
                None => Error::sql("* needs a FROM").at(options.wildcard_token.0.span),
            });
        }
        let mut named = Vec::new();
        let mut position_of = |name: &Ident, columns: &[Column]| {
            if named.contains(&name.value) {
                return Err(Error::sql(format!("{} is named twice after *", name.value)).at(name.span));
            }
            named.push(name.value.clone());
            let positions: Vec<_> =
                (0..columns.len()).filter(|&at| columns[at].name == fold_case(&name.value)).collect();
            match table {
                _ if !positions.is_empty() => Ok(positions),
                Some(table) => Err(Error::sql(format!("{table} has no column {name}")).at(name.span)),
                None => Err(scope.not_found(slice::from_ref(name)).at(name.span)),
            }
        };
        for name in excluded(options)? {
            position_of(name, &columns)?.into_iter().rev().for_each(|at| drop(columns.remove(at)));
        }
        for item in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            let [at] = position_of(&item.column_name, &columns)?[..] else {
                return Err(Error::sql(format!("* has several columns named {}", item.column_name))
                    .at(item.column_name.span));
            };
            let Column { value, origin, .. } = self.column(&item.expr, scope)?;
            columns[at] = Column { value, origin, table: None, ..columns[at].clone() };
        }
        Ok(columns)
    }
}

/// `unnest` of a struct is a column for each field.
pub(super) fn unnested_fields(value: &Expr, scope: &Scope) -> Option<Vec<Column>> {
    let Expr::Unnest(call) = value else { return None };
    let Ok(DataType::Struct(fields)) = call.expr.get_type(scope.schema) else { return None };
    let column = |name: &String| Column::new(name.clone(), get_field(Expr::clone(&call.expr), name.as_str()));
    Some(fields.iter().map(|field| column(field.name())).collect())
}
