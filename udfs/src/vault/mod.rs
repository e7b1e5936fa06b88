//! Data Vault hashes, byte for byte as diepvries makes them, and the texts that they hash.

mod text;

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, AsArray, StringViewBuilder};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_HASHING;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use md5::{Digest, Md5};

use crate::manual::Manual;
use text::Texts;

const DELIMITER: &str = "|~~|";
const UNKNOWN_KEY: &str = "dv_unknown";

const KEY: (&str, &str) = ("key", "The business key, or a row of several. A NULL counts as `dv_unknown`.");
const CHILD: (&str, &str) = ("child", "Child keys. A NULL counts as empty text.");
const FIELD: (&str, &str) =
    ("field", "Child keys, and then descriptive fields. A NULL counts as empty text.");

static MANUALS: LazyLock<[Documentation; 4]> = LazyLock::new(|| {
    let manual = |syntax, description, arguments, example, result| {
        Manual { section: DOC_SECTION_HASHING, syntax, description, arguments, example, result }.into()
    };
    [
        manual(
            "dv_hashkey(key [, child, ...])",
            "Returns the MD5 of `dv_hashkey_text`, as 32 hex digits.",
            &[KEY, CHILD],
            "SELECT dv_hashkey('C1')",
            "1a2ddc2db4693cfd16d534cde5572cc1",
        ),
        manual(
            "dv_hashkey_text(key [, child, ...])",
            "Returns the values as text, joined by `|~~|`.",
            &[KEY, CHILD],
            "SELECT dv_hashkey_text(('C1', NULL), 7)",
            "C1|~~|dv_unknown|~~|7",
        ),
        manual(
            "dv_hashdiff(key [, field, ...])",
            "Returns the MD5 of `dv_hashdiff_text`, as 32 hex digits.",
            &[KEY, FIELD],
            "SELECT dv_hashdiff('C1', 'Oslo')",
            "5ad71e37a501a4529d4bda5f85a3aefb",
        ),
        manual(
            "dv_hashdiff_text(key [, field, ...])",
            "Returns the values as text, joined by `|~~|`. Delimiters at the end are removed, so that a new \
                column of NULLs keeps the hash.",
            &[KEY, FIELD],
            "SELECT dv_hashdiff_text('C1', NULL, DATE '2024-02-29', NULL)",
            "C1|~~||~~|2024-02-29",
        ),
    ]
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Key,
    KeyText,
    Diff,
    DiffText,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct VaultHash {
    kind: Kind,
    signature: Signature,
}

impl VaultHash {
    pub fn new(kind: Kind) -> Self {
        Self { kind, signature: Signature::variadic_any(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for VaultHash {
    fn name(&self) -> &str {
        ["dv_hashkey", "dv_hashkey_text", "dv_hashdiff", "dv_hashdiff_text"][self.kind as usize]
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(self.name(), DataType::Utf8View, false)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = args.args.into_iter().map(|arg| arg.into_array(args.number_rows));
        let mut arrays = arrays.collect::<Result<Vec<_>>>()?;
        let keys = business_keys(arrays.remove(0));
        let fields = keys.iter().map(|key| (key, UNKNOWN_KEY)).chain(arrays.iter().map(|field| (field, "")));
        let fields =
            fields.map(|(array, null)| Ok((Texts::new(array)?, null))).collect::<Result<Vec<_>>>()?;

        let mut results = StringViewBuilder::with_capacity(args.number_rows);
        let mut joined = String::new();
        for row in 0..args.number_rows {
            joined.clear();
            for (position, (texts, null)) in fields.iter().enumerate() {
                joined.push_str(if position > 0 { DELIMITER } else { "" });
                if texts.is_null(row) { joined.push_str(null) } else { texts.write(row, &mut joined)? }
            }
            let text = match self.kind {
                Kind::Key | Kind::KeyText => &joined,
                Kind::Diff | Kind::DiffText => joined.trim_end_matches(DELIMITER),
            };
            match self.kind {
                Kind::KeyText | Kind::DiffText => results.append_value(text),
                Kind::Key | Kind::Diff => {
                    results.append_value(format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into())))
                }
            }
        }
        Ok(ColumnarValue::Array(Arc::new(results.finish())))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUALS[self.kind as usize])
    }
}

fn business_keys(first: ArrayRef) -> Vec<ArrayRef> {
    match first.as_struct_opt() {
        Some(row) if row.num_columns() > 0 => row.flatten().1,
        _ => vec![first],
    }
}
