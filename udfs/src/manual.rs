//! The shape that every function's manual shares.

use datafusion::logical_expr::{DocSection, Documentation};

/// A function's manual, in a form that can be a constant.
pub(crate) struct Manual {
    pub section: DocSection,
    pub syntax: &'static str,
    pub description: &'static str,
    pub arguments: &'static [(&'static str, &'static str)],
    /// A query that needs no tables. The tests run it.
    pub example: &'static str,
    /// What the example returns: a line per row, with ` | ` between columns.
    pub result: &'static str,
}

impl From<Manual> for Documentation {
    fn from(manual: Manual) -> Self {
        let mut builder = Documentation::builder(manual.section, manual.description, manual.syntax)
            .with_sql_example(format!("```sql\n> {};\n{}\n```", manual.example, manual.result));
        for (name, description) in manual.arguments {
            builder = builder.with_argument(*name, *description);
        }
        builder.build()
    }
}
