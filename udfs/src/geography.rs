//! `to_geography`: one spelling for each shape.

use std::io;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{AsArray, StringViewArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, exec_datafusion_err, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_OTHER;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};
use geozero::CoordDimensions;
use geozero::wkb::process_ewkb_geom;
use geozero::wkt::WktWriter;
use wkt::Wkt;
use wkt::types::Dimension;

use crate::manual::Manual;
use crate::types::decoded;

/// Both parsers recurse into collections.
const MAX_DEPTH: usize = 64;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_OTHER,
        syntax: "to_geography(shape)",
        description: "Returns a two-dimensional shape as canonical well-known text: in capitals, with no needless \
            space or digit. Points are not reordered.",
        arguments: &[("shape", "WKT, or WKB as bytes or hex digits. An SRID is dropped.")],
        example: "SELECT to_geography('point ( 10.0  59 )')",
        result: "POINT(10 59)",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ToGeography(Signature);

impl ToGeography {
    pub fn new() -> Self {
        Self(Signature::user_defined(Volatility::Immutable))
    }
}

impl ScalarUDFImpl for ToGeography {
    fn name(&self) -> &str {
        "to_geography"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        let [shape] = take_function_args(self.name(), arg_types)?;
        match decoded(shape) {
            text if text.is_string() || text.is_null() => Ok(vec![DataType::Utf8View]),
            bytes if bytes.is_binary() => Ok(vec![DataType::LargeBinary]),
            other => plan_err!("a geography is made from text or bytes, not {other}"),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [shapes] = take_function_args(self.name(), ColumnarValue::values_to_arrays(&args.args)?)?;
        let texts: Result<StringViewArray> = match shapes.as_string_view_opt() {
            Some(texts) => {
                let read = |text: &str| from_text(text).map_err(|why| invalid(&format!("{text:.80}"), &why));
                texts.iter().map(|text| text.map(read).transpose()).collect()
            }
            None => {
                let read = |bytes: &[u8]| from_bytes(bytes).map_err(|why| invalid("the WKB", &why));
                shapes.as_binary::<i64>().iter().map(|bytes| bytes.map(read).transpose()).collect()
            }
        };
        Ok(ColumnarValue::Array(Arc::new(texts?)))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

fn invalid(shown: &str, why: &str) -> datafusion::error::DataFusionError {
    exec_datafusion_err!("{shown} is no geography: {why}")
}

fn from_text(text: &str) -> Result<String, String> {
    let text = text.trim();
    if text.len().is_multiple_of(2) && text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        let bytes = (0..text.len()).step_by(2).flat_map(|at| u8::from_str_radix(&text[at..at + 2], 16));
        return from_bytes(&bytes.collect::<Vec<_>>());
    }
    let has_srid =
        |(srid, _): &(&str, &str)| srid.get(..5).is_some_and(|word| word.eq_ignore_ascii_case("SRID="));
    let text = text.split_once(';').filter(has_srid).map_or(text, |(_, shape)| shape);
    // The parser stops at the shape's end, whatever follows.
    let mut depth = Depth::default();
    let closed = text.bytes().position(|byte| depth.after(byte) == 0 && byte == b')' || depth.0 > MAX_DEPTH);
    let ends_there = closed.map_or(text.split_whitespace().count() == 2, |at| at + 1 == text.len());
    match Some(text).filter(|_| depth.0 <= MAX_DEPTH).ok_or("it is nested too deeply")?.parse::<Wkt<f64>>()? {
        shape if shape.dimension() != Dimension::XY => Err("it has more than two dimensions".into()),
        _ if !ends_there => Err("text follows the shape".into()),
        shape => Ok(shape.to_string().split_inclusive(['(', ' ', ',', ')']).map(unsigned_zero).collect()),
    }
}

fn unsigned_zero(number_and_mark: &str) -> &str {
    number_and_mark
        .strip_prefix('-')
        .filter(|rest| matches!(*rest, "0 " | "0," | "0)"))
        .unwrap_or(number_and_mark)
}

fn from_bytes(mut bytes: &[u8]) -> Result<String, String> {
    let mut written = ShallowText::default();
    process_ewkb_geom(&mut bytes, &mut WktWriter::with_dims(&mut written, CoordDimensions::xyzm()))
        .map_err(|why| why.to_string())?;
    if !bytes.is_empty() {
        return Err("bytes follow the shape".into());
    }
    from_text(&String::from_utf8_lossy(&written.text))
}

/// How many brackets are open.
#[derive(Default)]
struct Depth(usize);

impl Depth {
    fn after(&mut self, byte: u8) -> usize {
        self.0 = (self.0 + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
        self.0
    }
}

/// Stops the reader that writes to it from going too deep.
#[derive(Default)]
struct ShallowText {
    text: Vec<u8>,
    depth: Depth,
}

impl io::Write for ShallowText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().any(|&byte| self.depth.after(byte) > MAX_DEPTH) {
            return Err(io::Error::other("it is nested too deeply"));
        }
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
