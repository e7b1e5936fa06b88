//! `surrogate_key_int64`.
//!
//! A counter would hand out keys in the order in which threads happen to arrive, and would give a row two keys
//! in a view that is used twice. So a key is the rank of its partition or group instead. No accumulator or
//! evaluator can see beyond its own rows: the function here only plans, and [`rule`] replaces every call.

mod rank;
mod rule;

use std::sync::LazyLock;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::aggregate_doc_sections::DOC_SECTION_GENERAL;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Documentation, Signature, Volatility};

use crate::manual::Manual;
pub use rank::key_rank;
pub(crate) use rule::RankSurrogateKeys;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_GENERAL,
        syntax: "surrogate_key_int64() [OVER (PARTITION BY key, ...)]",
        description: "Returns one BIGINT per group or, with `OVER`, per partition. Keys count from 0 in \
            ascending order of the grouping or partition keys, NULLs last, so the same rows always get the \
            same keys. Groups are numbered before `HAVING`. A window's `ORDER BY` has no effect; a `ROWS` \
            frame is refused.",
        arguments: &[],
        example: "SELECT city, surrogate_key_int64() OVER (PARTITION BY city)\n  \
            FROM (VALUES ('Oslo'), ('Lima'), ('Oslo')) AS t (city) ORDER BY city",
        result: "Lima | 0\nOslo | 1\nOslo | 1",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct SurrogateKey {
    signature: Signature,
}

impl SurrogateKey {
    pub fn new() -> Self {
        Self { signature: Signature::nullary(Volatility::Immutable) }
    }
}

impl AggregateUDFImpl for SurrogateKey {
    fn name(&self) -> &str {
        "surrogate_key_int64"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn is_nullable(&self) -> bool {
        false
    }

    fn default_value(&self, _data_type: &DataType) -> Result<ScalarValue> {
        Ok(ScalarValue::Int64(Some(0)))
    }

    fn accumulator(&self, _args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        plan_err!("surrogate_key_int64 needs the analyzer rules that tpcdi_udfs::register_all adds")
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}
