//! `CREATE EXTERNAL TABLE`, in DataFusion's words. It stands for a view of a reader's call.

use datafusion::sql::sqlparser::ast::{
    CastKind, ColumnDef, ColumnOption, Expr, FunctionArg, FunctionArgExpr, FunctionArgOperator, Ident,
    TableFactor, Value,
};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};

use super::build::{quoted, select, table_call};
use super::file_options::parse_options;
use super::statement::{Create, CreateView};
use super::words::take_words;
use crate::formats::FileKind;

/// DataFusion needs to be told these, where our reader sees for itself.
const NEEDLESS: [&str; 3] = ["compression", "newlines_in_values", "schema_infer_max_rec"];

/// It starts after the table's name.
pub(super) fn parse_external_table(parser: &mut Parser, head: Create) -> Result<CreateView, ParserError> {
    let start = parser.peek_token();
    let (columns, constraints) = parser.parse_columns()?;
    let mut column_options = columns.iter().flat_map(|column| &column.options);
    if !constraints.is_empty()
        || column_options.any(|it| !matches!(it.option, ColumnOption::Null | ColumnOption::NotNull))
    {
        return parser.expected("columns with a type, and at most NOT NULL", start);
    }
    let mut kind = None;
    let mut path = None;
    let mut options = Vec::new();
    loop {
        if take_words(parser, "stored as") {
            let word = parser.next_token();
            kind = FileKind::named(&word.to_string());
            if kind.is_none() {
                return parser.expected("CSV, TSV, PARQUET, JSON or XLSX", word);
            }
        } else if take_words(parser, "with header row") {
            options.push((Ident::new("header"), Expr::value(Value::Boolean(true))));
        } else if take_words(parser, "location") {
            path = Some(parser.parse_expr()?);
        } else if take_words(parser, "options") {
            options.extend(
                parse_options(parser)?.into_iter().filter(|(name, _)| !NEEDLESS.contains(&&*name.value)),
            );
        } else {
            break;
        }
    }
    let (Some(kind), Some(path)) = (kind, path) else {
        return parser.expected("STORED AS and LOCATION", parser.peek_token());
    };

    let text = |text: String| Expr::value(Value::SingleQuotedString(text));
    if kind == FileKind::Tsv && options.iter().all(|(name, _)| name.value != "delim") {
        options.push((Ident::new("delim"), text("\t".into())));
    }
    let mut values = Vec::new();
    if kind.describes_itself() {
        values.extend(columns.iter().map(cast_column));
    } else if !columns.is_empty() {
        let declare = |column: &ColumnDef| {
            let is_required = column.options.iter().any(|it| it.option == ColumnOption::NotNull);
            format!(
                "{} {}{}",
                quoted(&column.name.value),
                column.data_type,
                if is_required { " NOT NULL" } else { "" }
            )
        };
        options
            .push((Ident::new("columns"), text(columns.iter().map(declare).collect::<Vec<_>>().join(", "))));
    }
    let query = Box::new(select(values, reader_call(kind, path, options)));
    Ok(CreateView {
        head,
        columns: columns.into_iter().map(|column| column.name).collect(),
        query,
        is_external: true,
        is_materialized: false,
    })
}

fn cast_column(column: &ColumnDef) -> Expr {
    let expr = Box::new(Expr::Identifier(column.name.clone()));
    let data_type = column.data_type.clone();
    Expr::Cast { kind: CastKind::Cast, expr, data_type, array: false, format: None }
}

fn reader_call(kind: FileKind, path: Expr, options: Vec<(Ident, Expr)>) -> TableFactor {
    let operator = || FunctionArgOperator::RightArrow;
    let named = options.into_iter().map(|(name, value)| FunctionArg::Named {
        name,
        arg: FunctionArgExpr::Expr(value),
        operator: operator(),
    });
    table_call(
        kind.reader(),
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(path))].into_iter().chain(named).collect(),
    )
}
