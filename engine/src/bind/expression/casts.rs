//! Casts and typed literals.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, ExprSchemable, cast, lit, try_cast};
use datafusion::sql::sqlparser::ast::{self, CastKind, TypedString, Value};

use crate::bind::binder::Binder;
use crate::common::{ColumnType, Error, Result};
use crate::functions::round_average_once;

impl Binder<'_> {
    pub(super) fn typed_literal(&self, literal: &TypedString) -> Result<Expr> {
        let text = match &literal.value.value {
            Value::Placeholder(_) => None,
            written => written.clone().into_string(),
        };
        let missing =
            || Error::sql(format!("{} takes its value in quotes", literal.data_type)).at(literal.value.span);
        self.cast(lit(text.ok_or_else(missing)?), &CastKind::Cast, &literal.data_type)
    }

    pub(super) fn cast(&self, mut value: Expr, kind: &CastKind, declared: &ast::DataType) -> Result<Expr> {
        let gives_null = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
        let column_type = match declared {
            // It is held as its canonical text.
            ast::DataType::Custom(name, parameters)
                if parameters.is_empty() && name.to_string() == "geography" =>
            {
                Error::refuse(&[("TRY_CAST to GEOGRAPHY", gives_null)])?;
                return self.builtin("to_geography", vec![value]);
            }
            ast::DataType::Timestamp(Some(..6), _) | ast::DataType::Time(Some(..6), _) => {
                return Err(Error::unsupported(format!("a cast to {declared}"))
                    .advice("date_trunc drops parts of a second"));
            }
            // DataFusion would accept nanoseconds, which end in the year 2262.
            ast::DataType::Timestamp(..) => Some(ColumnType::from_sql(declared)?),
            _ => ColumnType::from_sql(declared).ok(),
        };
        let wanted =
            column_type.as_ref().map_or_else(|| self.unstorable_type(declared), |it| Ok(it.to_arrow()))?;
        match wanted {
            DataType::Decimal128(_, places) if !gives_null => round_average_once(&mut value, places.into()),
            _ if wanted.is_integer() && !gives_null => round_average_once(&mut value, 0),
            _ => {}
        }
        let converted = if gives_null { try_cast(value, wanted) } else { cast(value, wanted) };
        match column_type {
            Some(ColumnType::BoundedText(length)) => {
                self.builtin("left", vec![converted, lit(length.min(i32::MAX as u64) as i64)])
            }
            _ => Ok(converted),
        }
    }

    /// One that a query may use and no column can have, such as a decimal of 76 digits.
    fn unstorable_type(&self, declared: &ast::DataType) -> Result<DataType> {
        let expr = Box::new(ast::Expr::value(Value::Null));
        let data_type = declared.clone();
        let null = self.stock_literal(ast::Expr::Cast {
            kind: CastKind::Cast,
            expr,
            data_type,
            array: false,
            format: None,
        });
        let unknown = |cause| ColumnType::from_sql(declared).err().unwrap_or(cause);
        Ok(null.map_err(unknown)?.get_type(&DFSchema::empty())?)
    }
}
