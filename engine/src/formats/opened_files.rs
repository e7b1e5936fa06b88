//! What opening a reader gives.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};

use super::notes::Note;
use crate::common::{Source, fold_case};

/// A reader, and the declared spellings of its columns.
pub(crate) struct OpenedFiles {
    pub source: Arc<dyn Source>,
    pub column_names: Vec<String>,
}

impl OpenedFiles {
    /// `source` is given the columns under their case-folded names, and then the `notes`.
    pub fn new<S: Source>(columns: &Fields, notes: &[Note], source: impl FnOnce(SchemaRef) -> S) -> Self {
        let folded =
            columns.iter().map(|field| Field::new(fold_case(field.name()), field.data_type().clone(), true));
        let places = notes.iter().map(|note| note.field());
        let source = Arc::new(source(Arc::new(Schema::new(folded.chain(places).collect::<Fields>()))));
        Self { source, column_names: columns.iter().map(|field| field.name().clone()).collect() }
    }
}
