//! What the written types of a syntax tree imply, and DataFusion's planner would lose.

use datafusion::sql::sqlparser::ast::{BinaryOperator, CastKind, DataType, Expr, SetExpr, Value};

use crate::common::{ColumnType, Error, Result};
use crate::syntax::{binary, call, simple_name, take};

/// A cast to `VARCHAR(n)` keeps the first n characters.
pub(crate) fn cut_to_length(expr: &mut Expr) {
    if let Some(declared) = written_type(expr)
        && let Ok(ColumnType::BoundedText(length)) = ColumnType::from_sql(declared)
    {
        *declared = DataType::Text;
        let length = Expr::value(Value::Number(length.min(i32::MAX as u64).to_string(), false));
        *expr = call("left", vec![take(expr), length]);
    }
}

/// DataFusion would pass over the digits of `TIMESTAMP(0)`.
pub(crate) fn refuse_fewer_digits(expr: &mut Expr) -> Result<()> {
    match written_type(expr) {
        Some(kind @ (DataType::Timestamp(Some(..6), _) | DataType::Time(Some(..6), _))) => {
            Err(Error::unsupported(format!("a cast to {kind}")).advice("date_trunc drops parts of a second"))
        }
        _ => Ok(()),
    }
}

/// A number is a decimal, unless its exponent is beyond any decimal's.
pub(crate) fn type_extreme_number(expr: &mut Expr) {
    if let Expr::Value(literal) = expr
        && let Value::Number(text, _) = &literal.value
        && text.contains(['e', 'E'])
        && text.parse().is_ok_and(|number: f64| number.is_normal() && !(1e-60..1e76).contains(&number.abs()))
    {
        let (text, data_type) =
            (Expr::value(Value::SingleQuotedString(text.clone())), DataType::DoublePrecision);
        *expr =
            Expr::Cast { kind: CastKind::Cast, expr: Box::new(text), data_type, array: false, format: None };
    }
}

/// A rank is a `BIGINT`. DataFusion's is unsigned, and so can neither be negated nor given to most functions.
pub(crate) fn type_rank(expr: &mut Expr) {
    if let Expr::Function(call) = expr
        && simple_name(&call.name)
            .is_ok_and(|name| ["row_number", "rank", "dense_rank", "ntile"].contains(&&*name.value))
    {
        let (rank, data_type) = (Box::new(take(expr)), DataType::BigInt(None));
        *expr = Expr::Cast { kind: CastKind::Cast, expr: rank, data_type, array: false, format: None };
    }
}

/// `substring` takes no narrow integer, and adding 0 widens one.
pub(crate) fn widen_positions(expr: &mut Expr) {
    let Expr::Substring { substring_from, substring_for, .. } = expr else { return };
    for position in
        substring_from.iter_mut().chain(substring_for).filter(|it| !matches!(***it, Expr::Value(_)))
    {
        let zero = Expr::value(Value::Number("0".into(), false));
        **position = binary(take(position), BinaryOperator::Plus, zero);
    }
}

/// A geography is held as its canonical text.
pub(crate) fn cast_to_geography(expr: &mut Expr) -> Result<()> {
    if let Expr::Cast { kind, expr: shape, data_type: DataType::Custom(name, parameters), .. } = expr
        && parameters.is_empty()
        && name.to_string() == "geography"
    {
        Error::refuse(&[("TRY_CAST to GEOGRAPHY", matches!(kind, CastKind::TryCast | CastKind::SafeCast))])?;
        *expr = call("to_geography", vec![take(shape)]);
    }
    Ok(())
}

/// In a column of `VALUES`, a text literal is read as the dates or timestamps beside it.
pub(crate) fn type_text_in_values(body: &mut SetExpr) {
    let SetExpr::Values(values) = body else { return };
    let rank = |declared: &DataType| match ColumnType::from_sql(declared) {
        Ok(ColumnType::Date | ColumnType::Time) => Some(0),
        Ok(ColumnType::Timestamp) => Some(1),
        Ok(ColumnType::TimestampUtc) => Some(2),
        _ => None,
    };
    for column in 0..values.rows.first().map_or(0, |row| row.len()) {
        let mut cells: Vec<_> = values.rows.iter_mut().filter_map(|row| row.get_mut(column)).collect();
        let written = cells.iter_mut().filter_map(|cell| written_type(cell));
        let temporal = written.filter(|declared| rank(declared).is_some());
        let Some(widest) = temporal.max_by_key(|declared| rank(declared)).cloned() else { continue };
        for cell in cells {
            if matches!(cell, Expr::Value(text) if matches!(text.value, Value::SingleQuotedString(_))) {
                let (expr, data_type) = (Box::new(take(cell)), widest.clone());
                *cell = Expr::Cast { kind: CastKind::Cast, expr, data_type, array: false, format: None };
            }
        }
    }
}

fn written_type(expr: &mut Expr) -> Option<&mut DataType> {
    match expr {
        Expr::Cast { data_type, .. } => Some(data_type),
        Expr::TypedString(literal) => Some(&mut literal.data_type),
        _ => None,
    }
}
