//! `fingerprint`: a fast hash of values that does not depend on the width of their types.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Int64Type, TimeUnit};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_HASHING;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use twox_hash::XxHash3_64;

use crate::manual::Manual;
use crate::types::decoded;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_HASHING,
        syntax: "fingerprint(value, ...)",
        description: "Returns a 64-bit hash of the values, which is never NULL and the same in every release. \
            Equal integers and decimals hash alike, whatever their types. It is fast, and no defence against an \
            adversary.",
        arguments: &[("value", "An integer, decimal, boolean, text, date, time or timestamp.")],
        example: "SELECT fingerprint(2, 'a') = fingerprint(2::DECIMAL(4,2), 'a'), fingerprint('') = fingerprint(NULL)",
        result: "true | false",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint {
    signature: Signature,
}

impl Fingerprint {
    pub fn new() -> Self {
        Self { signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for Fingerprint {
    fn name(&self) -> &str {
        "fingerprint"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        let hashed_as = |kind| match decoded(kind) {
            DataType::UInt64 => Ok(DataType::Decimal128(20, 0)),
            DataType::Timestamp(_, zone) => Ok(DataType::Timestamp(TimeUnit::Microsecond, zone.clone())),
            DataType::Time32(_) | DataType::Time64(_) => Ok(DataType::Time64(TimeUnit::Microsecond)),
            kind @ (DataType::Boolean | DataType::Date32 | DataType::Decimal128(_, 0..)) => Ok(kind.clone()),
            kind if kind.is_integer() || kind.is_null() => Ok(DataType::Int64),
            kind if kind.is_string() => Ok(DataType::Utf8View),
            other => plan_err!("fingerprint takes no {other}; cast it to text"),
        };
        arg_types.iter().map(hashed_as).collect()
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut hashes = vec![0; args.number_rows];
        for values in args.args {
            add(&values.into_array(args.number_rows)?, &mut hashes)?;
        }
        Ok(ColumnarValue::Array(Arc::new(Int64Array::from_iter_values(
            hashes.into_iter().map(u64::cast_signed),
        ))))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

/// Each value is hashed with the hash of those before it as the seed.
fn add(values: &ArrayRef, hashes: &mut [u64]) -> Result<()> {
    match values.data_type() {
        DataType::Utf8View => {
            let hash = |seed, text: &str| XxHash3_64::oneshot_with_seed(seed, text.as_bytes());
            fold(values.as_string_view(), hashes, hash);
        }
        DataType::Decimal128(_, scale) => {
            fold(values.as_primitive::<Decimal128Type>(), hashes, |seed, digits| {
                of_decimal(seed, digits, *scale)
            });
        }
        _ => fold(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>(), hashes, of_integer),
    }
    Ok(())
}

fn fold<T>(values: impl IntoIterator<Item = Option<T>>, hashes: &mut [u64], hash: impl Fn(u64, T) -> u64) {
    for (seed, value) in hashes.iter_mut().zip(values) {
        // No text is the byte 0xFF.
        *seed =
            value.map_or_else(|| XxHash3_64::oneshot_with_seed(*seed, &[0xFF]), |value| hash(*seed, value));
    }
}

fn of_integer(seed: u64, value: i64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, &value.to_le_bytes())
}

fn of_decimal(seed: u64, mut digits: i128, mut scale: i8) -> u64 {
    // Dividing 128 bits is slow.
    let ends_with_zero =
        |digits: i128| i64::try_from(digits).map_or_else(|_| digits % 10 == 0, |it| it % 10 == 0);
    while scale > 0 && ends_with_zero(digits) {
        (digits, scale) = (digits / 10, scale - 1);
    }
    match i64::try_from(digits) {
        Ok(whole) if scale == 0 => of_integer(seed, whole),
        _ => XxHash3_64::oneshot_with_seed(of_integer(seed, scale.into()), &digits.to_le_bytes()),
    }
}
