//! What a name in an expression means.
//!
//! It is looked for among the columns of `FROM`, and then in each enclosing query. Where a clause sees the select list's aliases,
//! their [`Rank`] says how they compete with columns.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{self as plan, DFSchema, TableReference};
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::{self, Ident, WindowSpec};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::trees::{contains, has_subquery, is_computed_over_rows, replace};
use crate::common::{Error, Result, fold_case, qualifies};
use crate::rules::coerce_expression;
use crate::syntax::joined_name;

/// A column as SQL sees it.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// The name that qualifies it.
    pub table: Option<String>,
    /// Case-folded.
    pub name: String,
    /// As it was declared.
    pub shown: String,
    /// In terms of the plan's columns.
    pub value: Expr,
    /// It is a key of `USING`, whose name alone means the shared column.
    pub needs_table: bool,
    pub origin: Option<Origin>,
}

/// The column or field of a file that a value comes from, if its reader has guessed the type.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub name: String,
    /// It is shown otherwise than it was written, as `1.50` for `1.5`.
    pub is_respelt: bool,
    /// Each value is the file's. Otherwise some may be, as in `coalesce`, or it is made of their text.
    pub is_unchanged: bool,
}

impl Column {
    pub fn new(shown: String, value: Expr) -> Self {
        Self { table: None, name: fold_case(&shown), shown, value, needs_table: false, origin: None }
    }

    pub fn is_of(&self, qualifier: &str) -> bool {
        self.table.as_ref().is_some_and(|table| qualifies(qualifier, table))
    }

    pub fn rename(&mut self, shown: String) {
        self.name = fold_case(&shown);
        self.shown = shown;
    }
}

/// An item of the select list, as another clause sees it.
pub(crate) struct Alias {
    pub name: String,
    pub value: Expr,
    pub rank: Rank,
    /// The column that holds its value, if it is computed before the clause.
    pub computed_as: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rank {
    /// Grouping or `DISTINCT` has hidden the column of its name.
    BeforeColumns,
    AfterColumns,
    /// After the columns of enclosing queries too. Its value is given within an `Expr::Alias`, so that `WHERE` can tell.
    Last,
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub columns: &'a [Column],
    /// Of the plan that the columns' values refer to.
    pub schema: &'a DFSchema,
    pub outer: Option<&'a Scope<'a>>,
    pub aliases: &'a [Alias],
    /// The items and keys that were bound before any column was hidden. Written again, they mean the same.
    pub earlier: &'a [&'a ast::Expr],
    /// No alias comes before a column here, as within an aggregate.
    pub sees_all_columns: bool,
    pub windows: &'a [(String, WindowSpec)],
}

/// What the start of a dotted path means.
pub(crate) struct Found<'a, 'p> {
    pub value: Expr,
    pub column: Option<&'a Column>,
    /// The rest of the path.
    pub fields: &'p [Ident],
}

impl<'a> Scope<'a> {
    pub fn new(columns: &'a [Column], schema: &'a DFSchema, outer: Option<&'a Scope<'a>>) -> Self {
        Self { columns, schema, outer, aliases: &[], earlier: &[], sees_all_columns: true, windows: &[] }
    }

    /// This one first.
    pub fn chain(&'a self) -> impl Iterator<Item = &'a Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// One of this query's own columns.
    pub fn column(&self, table: Option<&Ident>, name: &Ident) -> Result<Option<&'a Column>> {
        let table = table.map(|table| fold_case(&table.value));
        let folded = fold_case(&name.value);
        let is_meant = |column: &&Column| {
            column.name == folded && table.as_ref().map_or(!column.needs_table, |table| column.is_of(table))
        };
        let mut found = self.columns.iter().filter(is_meant);
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(ambiguous(first, second).at(name.span)),
            (only, _) => Ok(only),
        }
    }

    pub fn resolve<'p>(&'a self, path: &'p [Ident]) -> Result<Found<'a, 'p>> {
        let span = Span::union_iter(path.iter().map(|part| part.span));
        for (level, scope) in self.chain().enumerate() {
            if let Some(found) = scope.resolve_own(path, level > 0).map_err(|error| error.at(span))? {
                return Ok(Found { value: located(found.value, span), ..found });
            }
        }
        for (level, scope) in self.chain().enumerate() {
            if let Some(alias) = scope.alias(path).filter(|alias| alias.rank == Rank::Last) {
                let value = match level {
                    0 => alias.value.clone().alias(&alias.name),
                    _ => scope.alias_for_subquery(alias).map_err(|error| error.at(span))?,
                };
                return Ok(Found { value, column: None, fields: &path[1..] });
            }
        }
        Err(self.not_found(path).at(span))
    }

    fn resolve_own<'p>(&self, path: &'p [Ident], for_subquery: bool) -> Result<Option<Found<'a, 'p>>> {
        let of_column = |column: &'a Column, fields| {
            let value = if for_subquery { self.outer_value(&column.value)? } else { column.value.clone() };
            Ok(Some(Found { value, column: Some(column), fields }))
        };
        // The table may be written with its schema and its database.
        for parts in (1..path.len().min(4)).rev() {
            if let Ok(table) = joined_name(&path[..parts])
                && let Some(column) = self.column(Some(&table), &path[parts])?
            {
                return of_column(column, &path[parts + 1..]);
            }
        }
        let alias = self.alias(path).filter(|alias| alias.rank != Rank::Last);
        let hides_column =
            alias.is_some_and(|alias| alias.rank == Rank::BeforeColumns) && !self.sees_all_columns;
        match (self.column(None, &path[0]), alias) {
            (Ok(Some(column)), _) if !hides_column && self.fits(&column.value, path) => {
                of_column(column, &path[1..])
            }
            (_, Some(alias)) => {
                let value = if for_subquery { self.alias_for_subquery(alias)? } else { alias.value.clone() };
                Ok(Some(Found { value, column: None, fields: &path[1..] }))
            }
            (Err(ambiguous), None) if path.len() == 1 => Err(ambiguous),
            _ => Ok(None),
        }
    }

    fn alias(&self, path: &[Ident]) -> Option<&'a Alias> {
        self.aliases.iter().find(|alias| alias.name == path[0].value && self.fits(&alias.value, path))
    }

    /// A path goes on only into a value that has fields.
    fn fits(&self, value: &Expr, path: &[Ident]) -> bool {
        path.len() == 1 || matches!(value.get_type(self.schema), Ok(DataType::Struct(_) | DataType::Map(..)))
    }

    /// A value of this scope, as a subquery refers to it.
    pub fn outer_value(&self, value: &Expr) -> Result<Expr> {
        let mut value = value.clone();
        replace(&mut value, &mut |part| {
            let Expr::Column(column) = part else { return Ok(None) };
            let (_, field) = self.schema.qualified_field_from_column(column)?;
            Ok(Some(Expr::OuterReferenceColumn(field.clone(), column.clone())))
        })?;
        Ok(value)
    }

    fn alias_for_subquery(&self, alias: &Alias) -> Result<Expr> {
        if let Some(name) = &alias.computed_as {
            let field = coerce_expression(alias.value.clone(), self.schema)?.to_field(self.schema)?.1;
            let field = field.as_ref().clone().with_name(name).with_nullable(true);
            return Ok(Expr::OuterReferenceColumn(field.into(), plan::Column::new_unqualified(name)));
        } else if contains(&alias.value, is_computed_over_rows)
            || has_subquery(&alias.value)
            || alias.value.is_volatile()
        {
            return Err(Error::sql(format!(
                "a subquery cannot use {}; select it in a query of its own",
                alias.name
            )));
        }
        self.outer_value(&alias.value)
    }

    pub fn not_found(&'a self, path: &[Ident]) -> Error {
        let name = |column: &Column| match &column.table {
            Some(table) if path.len() > 1 => format!("{table}.{}", column.name),
            _ => column.name.clone(),
        };
        let known: Vec<_> = self.chain().flat_map(|scope| scope.columns).map(name).collect();
        let written: Vec<_> = path.iter().map(|part| &*part.value).collect();
        Error::not_found("column", &written.join("."), known.iter().map(String::as_str))
    }
}

/// What qualifies a table's columns in the plan. It differs from all that are `around` it, so that a reference means one column.
pub(super) fn unique_qualifier(wanted: &str, around: Option<&Scope>) -> TableReference {
    let is_taken = |name: &str| {
        let mut schemas = around.into_iter().flat_map(Scope::chain).map(|scope| scope.schema);
        schemas.any(|schema| schema.iter().any(|(table, _)| table.is_some_and(|table| table.table() == name)))
    };
    let mut name = wanted.to_owned();
    let mut count = 1;
    while is_taken(&name) {
        count += 1;
        name = format!("{wanted}#{count}");
    }
    TableReference::bare(name)
}

fn ambiguous(first: &Column, second: &Column) -> Error {
    let name = &first.name;
    Error::sql(match (&first.table, &second.table) {
        (Some(one), Some(other)) if one != other => {
            format!("column {name} is ambiguous; write {one}.{name} or {other}.{name}")
        }
        _ => format!("column {name} is ambiguous, since FROM has several of that name"),
    })
}

/// Lets a later error about the column say where it stands.
fn located(mut value: Expr, span: Span) -> Expr {
    if let (Expr::Column(column), Some(span)) = (&mut value, plan::Span::try_from_sqlparser_span(span)) {
        column.spans = plan::Spans(vec![span]);
    }
    value
}
