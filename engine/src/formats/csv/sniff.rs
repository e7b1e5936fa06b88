//! `sniff_csv`: what `read_csv` detects, under the names of the options that would say the same.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringViewArray};

use super::Delimited;
use super::detect::{Detected, detect};
use super::layout::Layout;
use super::rows::Sheet;
use crate::common::{OneBatch, Result};
use crate::formats::columns::FileColumn;
use crate::formats::file_source::FileSource;
use crate::formats::opened_files::OpenedFiles;
use crate::formats::options::Options;
use crate::formats::values::{Marking, Order};

pub(crate) fn sniff_files(mut options: Options) -> Result<OpenedFiles> {
    let Detected { columns, sheets } = detect(&mut options)?;
    let declare =
        |column: &FileColumn| format!("\"{}\" {}", column.name.replace('"', "\"\""), column.data_type);
    let declared = columns.iter().map(declare).collect::<Vec<_>>().join(", ");
    // Refuses the options that reading would.
    options.declared = Some(columns);
    FileSource::<Delimited>::open(options)?;

    let texts = sheets.iter().map(|sheet| sheet.file.open()).collect::<Result<Vec<_>>>()?;
    let encodings =
        texts.iter().map(|text| Ok(text.encoding()?.name().to_lowercase())).collect::<Result<Vec<_>>>()?;
    let text = |fact: &dyn Fn(&Sheet) -> Option<String>| -> ArrayRef {
        Arc::new(sheets.iter().map(|sheet| fact(sheet)).collect::<StringViewArray>())
    };
    let flag = |fact: fn(&Layout) -> bool| -> ArrayRef {
        Arc::new(BooleanArray::from(sheets.iter().map(|sheet| fact(&sheet.layout)).collect::<Vec<_>>()))
    };
    let skip = |Sheet { layout, .. }: &Sheet| {
        layout.header.as_ref().map_or(layout.first_data_line, |it| it.line) as i64 - 1
    };
    let mark = |sheet: &Sheet| match sheet.marking.get()? {
        Marking::Known(mark) => Some(mark.character().to_string()),
        _ => None,
    };
    let order = |sheet: &Sheet| {
        Some(if (*sheet.order.get()?)? == Order::DayFirst { "day first" } else { "month first" }.into())
    };
    let facts = RecordBatch::try_from_iter([
        ("file", text(&|sheet| Some(sheet.file.path.clone()))),
        ("compression", Arc::new(texts.iter().map(|text| text.compression()).collect::<StringViewArray>())),
        ("encoding", Arc::new(StringViewArray::from_iter_values(encodings))),
        (
            "delim",
            text(&|sheet| Some(char::from(sheet.layout.syntax.delimiter).to_string().replace('\t', r"\t"))),
        ),
        ("skip", Arc::new(Int64Array::from_iter_values(sheets.iter().map(|sheet| skip(sheet))))),
        ("header", flag(|layout| layout.header.is_some())),
        ("trim", flag(|layout| layout.syntax.trims)),
        ("allow_quoted_nulls", flag(|layout| layout.quoted_nulls)),
        ("decimal_separator", text(&mark)),
        ("date_order", text(&order)),
        ("columns", text(&|_| Some(declared.clone()))),
    ])?;
    let column_names = facts.schema().fields().iter().map(|field| field.name().clone()).collect();
    Ok(OpenedFiles { source: Arc::new(OneBatch("sniff_csv", facts)), column_names })
}
