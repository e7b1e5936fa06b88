//! `SUMMARIZE`: one pass with some aggregates for each column, which are then stacked into a row for each.

use datafusion::arrow::datatypes::Field;
use datafusion::sql::sqlparser::ast::{Query, SelectItem};

use crate::bind::binder::Binder;
use crate::bind::relation::Relation;
use crate::common::{Result, type_name};
use crate::syntax::{parse_expression, quoted, select_from};

const TEXT: &str = "VARCHAR";

/// Each figure's name, its type, how it is computed for a column `#`, and whether only for numbers.
const FIGURES: [(&str, &str, &str, bool); 10] = [
    ("min", TEXT, "min(#)", false),
    ("max", TEXT, "max(#)", false),
    ("approx_unique", "BIGINT", "approx_distinct(CAST(# AS VARCHAR))", false),
    ("avg", TEXT, "avg(CAST(# AS DOUBLE))", true),
    ("std", TEXT, "stddev(CAST(# AS DOUBLE))", true),
    ("q25", TEXT, "approx_percentile_cont(0.25) WITHIN GROUP (ORDER BY CAST(# AS DOUBLE))", true),
    ("q50", TEXT, "approx_percentile_cont(0.5) WITHIN GROUP (ORDER BY CAST(# AS DOUBLE))", true),
    ("q75", TEXT, "approx_percentile_cont(0.75) WITHIN GROUP (ORDER BY CAST(# AS DOUBLE))", true),
    ("count", "BIGINT", "count(*)", false),
    ("null_percentage", "DECIMAL(9,2)", "100.0 * (count(*) - count(#)) / nullif(count(*), 0)", false),
];

impl Binder<'_> {
    pub(super) fn summary(&self, query: &Query) -> Result<Relation> {
        let mut rows = self.query(query, None)?;
        let fields = rows.fields()?;
        rows.columns.iter_mut().zip(0..).for_each(|(column, at)| column.rename(format!("c{at}")));
        let stacked = |name: &str, value: &dyn Fn(usize, &Field) -> String| {
            let values: Vec<_> = fields.iter().enumerate().map(|(at, field)| value(at, field)).collect();
            Ok(SelectItem::ExprWithAlias {
                expr: parse_expression(&format!("unnest([{}])", values.join(", ")))?,
                alias: quoted(name),
            })
        };
        let literal = |text: &str| format!("'{}'", text.replace('\'', "''"));
        let labels = [
            stacked("column_name", &|_, field| literal(field.name())),
            stacked("column_type", &|_, field| literal(&type_name(field.data_type()))),
        ];
        let figures = FIGURES.map(|(name, kind, value, needs_number)| {
            stacked(name, &|at, field| {
                let column = format!("c{at}");
                let kind_of_column = field.data_type();
                let has_text = !kind_of_column.is_nested() && !kind_of_column.is_binary();
                let applies = if needs_number {
                    kind_of_column.is_numeric()
                } else {
                    has_text || value.contains("count")
                };
                format!(
                    "CAST({} AS {kind})",
                    if applies { value.replace('#', &column) } else { "NULL".into() }
                )
            })
        });
        let mut select = select_from(Vec::new());
        select.projection = labels.into_iter().chain(figures).collect::<Result<_>>()?;
        self.select(rows, &select, None, None)
    }
}
