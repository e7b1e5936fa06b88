//! The forms in which values of DataFusion and Arrow go to another process, within JSON.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{Error, ErrorKind, Result};

/// By which another process makes the same source.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Recipe {
    Table(serde_json::Value),
    Files(serde_json::Value),
    Series(serde_json::Value),
}

pub(crate) fn pack(value: impl Serialize) -> Option<serde_json::Value> {
    serde_json::to_value(value).ok()
}

pub(crate) fn unpack<T: DeserializeOwned>(value: &serde_json::Value) -> Result<T> {
    T::deserialize(value).map_err(garbled)
}

pub(crate) fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Internal, format!("internal error: a message of the cluster is garbled: {cause}"))
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Blob(pub Vec<u8>);

impl Blob {
    pub fn of_rows(schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(Self(writer.into_inner()?))
    }

    pub fn rows(&self) -> Result<Vec<RecordBatch>> {
        Ok(StreamReader::try_new(Cursor::new(&self.0), None)?.collect::<Result<_, _>>()?)
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(StreamReader::try_new(Cursor::new(&self.0), None)?.schema())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, into: S) -> Result<S::Ok, S::Error> {
        into.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'a> Deserialize<'a> for Blob {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map(Self).map_err(D::Error::custom)
    }
}

/// For a value that reads its own `Display`.
pub(crate) mod as_text {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &impl Display, into: S) -> Result<S::Ok, S::Error> {
        into.collect_str(value)
    }

    pub fn deserialize<'a, D: Deserializer<'a>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }
}

/// For the operators of arithmetic.
pub(crate) mod operator {
    use datafusion::logical_expr::Operator as O;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer};

    pub use super::as_text::serialize;

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<O, D::Error> {
        let written = String::deserialize(from)?;
        let all = [O::Plus, O::Minus, O::Multiply, O::Divide, O::Modulo, O::IntegerDivide];
        all.into_iter().find(|it| it.to_string() == written).ok_or_else(|| D::Error::custom(written))
    }
}

/// For the signatures of the functions that plans get from our rules.
pub(crate) mod signature {
    use datafusion::arrow::datatypes::DataType;
    use datafusion::logical_expr::{Signature, TypeSignature as T, Volatility};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    #[derive(Serialize, Deserialize)]
    enum Form {
        Any(usize),
        VariadicAny,
        UserDefined,
        Exact(Vec<String>),
        Variadic(Vec<String>),
    }

    pub fn serialize<S: Serializer>(signature: &Signature, into: S) -> Result<S::Ok, S::Error> {
        let names = |types: &[DataType]| types.iter().map(DataType::to_string).collect();
        let form = match &signature.type_signature {
            T::Any(count) => Form::Any(*count),
            T::VariadicAny => Form::VariadicAny,
            T::UserDefined => Form::UserDefined,
            T::Exact(types) => Form::Exact(names(types)),
            T::Variadic(types) => Form::Variadic(names(types)),
            other => return Err(ser::Error::custom(other)),
        };
        (form, signature.volatility == Volatility::Volatile).serialize(into)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Signature, D::Error> {
        let types = |names: Vec<String>| -> Result<_, D::Error> {
            names.iter().map(|name| name.parse().map_err(de::Error::custom)).collect()
        };
        let (form, is_volatile) = <(Form, bool)>::deserialize(from)?;
        let takes = match form {
            Form::Any(count) => T::Any(count),
            Form::VariadicAny => T::VariadicAny,
            Form::UserDefined => T::UserDefined,
            Form::Exact(names) => T::Exact(types(names)?),
            Form::Variadic(names) => T::Variadic(types(names)?),
        };
        Ok(Signature::new(takes, if is_volatile { Volatility::Volatile } else { Volatility::Immutable }))
    }
}
