//! `coalesce` and its two-argument spellings: DataFusion's function with wider coercion.

use std::sync::LazyLock;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result, plan_err};
use datafusion::functions::core::coalesce::CoalesceFunc;
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_CONDITIONAL;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature,
};

use crate::error::keep_lazy;
use crate::manual::Manual;
use crate::types::decoded;

static COALESCE: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_CONDITIONAL,
        syntax: "coalesce(value, ...)",
        description: "Returns the first argument that is not NULL, without evaluating the rest. Text beside \
            a date, time or timestamp is read as that type, and a date beside a timestamp as that timestamp \
            type.",
        arguments: &[("value", "Values that have a common type.")],
        example: "SELECT coalesce(CAST(NULL AS DATE), '9999-12-31')",
        result: "9999-12-31",
    })
});

static NVL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_CONDITIONAL,
        syntax: "nvl(value, fallback)",
        description: "The same as `coalesce` with two arguments.",
        arguments: &[("value", "The result, unless it is NULL."), ("fallback", "The result otherwise.")],
        example: "SELECT nvl(CAST(NULL AS DATE), '9999-12-31')",
        result: "9999-12-31",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Coalesce {
    stock: CoalesceFunc,
    is_nvl: bool,
    aliases: Vec<String>,
}

impl Coalesce {
    pub fn variadic() -> Self {
        Self { stock: CoalesceFunc::new(), is_nvl: false, aliases: vec![] }
    }

    pub fn nvl() -> Self {
        Self { stock: CoalesceFunc::new(), is_nvl: true, aliases: vec!["ifnull".to_owned()] }
    }
}

impl ScalarUDFImpl for Coalesce {
    fn name(&self) -> &str {
        if self.is_nvl { "nvl" } else { "coalesce" }
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        self.stock.signature()
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        if self.is_nvl && arg_types.len() != 2 {
            return plan_err!("nvl takes 2 arguments, not {}", arg_types.len());
        }
        // The most precise temporal argument decides. DataFusion would refuse text, and would take a date and
        // a timestamp to nanoseconds, which end in 2262.
        let precision = |data_type: &DataType| match decoded(data_type) {
            DataType::Timestamp(..) => Some(2),
            DataType::Date32 | DataType::Date64 => Some(1),
            text if text.is_string() => Some(0),
            _ => None,
        };
        let has_time = arg_types.iter().any(|t| matches!(t, DataType::Time32(_) | DataType::Time64(_)));
        let highest = arg_types.iter().filter_map(precision).max().max(has_time.then_some(1));
        let deciding = arg_types.iter().map(|data_type| match precision(data_type) {
            own @ Some(_) if own < highest => DataType::Null,
            _ => data_type.clone(),
        });
        self.stock.coerce_types(&deciding.collect::<Vec<_>>())
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        Ok(arg_types.iter().find(|data_type| !data_type.is_null()).cloned().unwrap_or(DataType::Null))
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        self.stock.return_field_from_args(args)
    }

    fn simplify(&self, args: Vec<Expr>, info: &SimplifyContext) -> Result<ExprSimplifyResult> {
        Ok(match self.stock.simplify(args, info)? {
            ExprSimplifyResult::Simplified(case) => {
                ExprSimplifyResult::Simplified(keep_lazy(case, info.schema()))
            }
            original => original,
        })
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.stock.invoke_with_args(args)
    }

    fn short_circuits(&self) -> bool {
        self.stock.short_circuits()
    }

    fn conditional_arguments<'a>(&self, args: &'a [Expr]) -> Option<(Vec<&'a Expr>, Vec<&'a Expr>)> {
        self.stock.conditional_arguments(args)
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(if self.is_nvl { &NVL } else { &COALESCE })
    }
}
