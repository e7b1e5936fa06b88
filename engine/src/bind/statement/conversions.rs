//! The last step of a file's value into a table. Where `resolve` has told the reader of the column, nothing is left to do.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable};
use datafusion::sql::sqlparser::ast::Ident;

use crate::bind::binder::Binder;
use crate::bind::origins::not_as_written;
use crate::bind::relation::{Relation, hidden, notes};
use crate::bind::scope::Column;
use crate::catalog::{self, Table, widen};
use crate::common::{Result, find_field};
use crate::formats::{LateResult, Note, Target, convert_late};

impl Binder<'_> {
    /// A guessed type stays a guess under another name.
    pub(super) fn note_guesses(&self, rows: &Relation) {
        for column in &rows.columns {
            if let Some(origin) = column.origin.as_ref().filter(|origin| origin.is_unchanged) {
                self.findings.note_guess(&column.name, origin.is_respelt);
            }
        }
    }

    pub(super) fn value_into(
        &self,
        given: &Column,
        schema: &DFSchema,
        column: &catalog::Column,
    ) -> Result<Expr> {
        Ok(self
            .conversion(given, schema, column, LateResult::ValuesOrFailure)?
            .unwrap_or_else(|| given.value.clone()))
    }

    /// `None` if a cast gives what the reader would have.
    fn conversion(
        &self,
        given: &Column,
        schema: &DFSchema,
        column: &catalog::Column,
        result: LateResult,
    ) -> Result<Option<Expr>> {
        let Some(origin) = &given.origin else { return Ok(None) };
        let from = given.value.get_type(schema)?;
        let to = column.data_type.to_open_arrow();
        if to.is_string() || becomes_text(&from, &to) {
            return if origin.is_respelt {
                Err(not_as_written(&format!("the text column {}", column.name), origin))
            } else {
                Ok(None)
            };
        }
        let is_plain = |kind: &DataType| !kind.is_nested() && !kind.is_null();
        let is_exact = widen(&to, &from).as_ref() == Some(&to) || from.is_integer() && to.is_numeric();
        let misreads = from.is_string()
            || from.is_numeric() && to.is_temporal()
            || (origin.is_unchanged || !from.is_floating()) && !is_exact;
        let convert = || {
            convert_late(
                given.value.clone(),
                &origin.name,
                from.is_string(),
                &Target::of(column, false),
                self.findings,
                result,
            )
        };
        Ok((is_plain(&from) && is_plain(&to) && misreads).then(convert))
    }

    /// For `APPLY`, which settles by itself the types that it may still change. With `keeps_bad_rows`, a misfit goes into the notes.
    pub(super) fn converted_by_name(
        &self,
        mut rows: Relation,
        table: &Table,
        evolves: bool,
        keeps_bad_rows: bool,
    ) -> Result<Relation> {
        let mut errors = Vec::from_iter(hidden(&rows.plan, Note::Errors.name()));
        let schema = rows.plan.schema().clone();
        let mut has_changed = false;
        for given in &mut rows.columns {
            let Ok(position) = table.column_position(&given.name) else { continue };
            let column = &table.columns[position];
            let result = if keeps_bad_rows { LateResult::Values } else { LateResult::ValuesOrFailure };
            if let Some(value) =
                self.conversion(given, &schema, column, result)?.filter(|_| !evolves && !column.is_guessed)
            {
                errors.extend(self.conversion(given, &schema, column, LateResult::Errors)?);
                given.value = value;
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok(rows);
        }
        let mut kept: Vec<_> =
            notes(&rows.plan).filter(|note| note.qualified_name().1 != Note::Errors.name()).collect();
        if keeps_bad_rows {
            kept.push(self.builtin("coalesce", errors)?.alias(Note::Errors.name()));
        }
        Relation::select(rows.plan, rows.columns, kept)
    }
}

/// Whether a cast would make text of a part of a list or struct.
fn becomes_text(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::List(from), DataType::List(to)) => becomes_text(from.data_type(), to.data_type()),
        (DataType::Struct(from), DataType::Struct(to)) => from.iter().enumerate().any(|(position, field)| {
            let target = to.get(find_field(to, field.name()).unwrap_or(position));
            target.is_some_and(|target| becomes_text(field.data_type(), target.data_type()))
        }),
        _ => to.is_string() && !from.is_string() && !from.is_null(),
    }
}

/// As numbers, the keys `1.1` and `1.10` of a new table would be one.
pub(super) fn check_new_keys(rows: &Relation, keys: &[Ident]) -> Result<()> {
    for column in rows.columns.iter().filter(|column| keys.iter().any(|key| key.value == column.name)) {
        let has_places = matches!(column.value.get_type(rows.plan.schema())?, DataType::Decimal128(_, 1..));
        if let Some(origin) = column.origin.as_ref().filter(|origin| origin.is_respelt && has_places) {
            return Err(not_as_written(&format!("the key {}", column.shown), origin));
        }
    }
    Ok(())
}
