//! Makes a reader from its recipe.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;

use super::file_source::FileSource;
use super::findings::Findings;
use super::partitions::Partitioned;
use super::recipe::{FilesRecipe, Reading, SeenFile};
use super::{csv, fixed_width, json, parquet, xml};
use crate::common::portable::unpack;
use crate::common::{Batches, Piece, Request, Result, Source};
use crate::io::FileSystem;

pub(crate) fn reopen(recipe: &serde_json::Value, findings: &Findings) -> Result<Arc<dyn Source>> {
    let recipe: FilesRecipe = unpack(recipe)?;
    let options = recipe.options(findings);
    let file_systems: Vec<_> = options.files.iter().map(|file| file.fs.clone()).collect();
    let opened = match recipe.reading {
        Reading::Csv => csv::reopen(options, &recipe.detected),
        Reading::FixedWidth => FileSource::<fixed_width::FixedWidth>::open(options),
        Reading::Json => json::reopen(options, &recipe.detected),
        Reading::Parquet => parquet::open(options),
        Reading::Xml => FileSource::<xml::Xml>::open(options),
    };
    let mut rows = opened?.source;
    if let Some(values) = &recipe.partitions {
        rows = Arc::new(Partitioned::from_recipe(rows, values)?);
    }
    Ok(Arc::new(Reopened { rows, files: recipe.files.into_iter().zip(file_systems).collect() }))
}

/// Each part is a file, which is checked when its turn comes.
#[derive(Debug)]
struct Reopened {
    rows: Arc<dyn Source>,
    files: Vec<(SeenFile, Arc<dyn FileSystem>)>,
}

impl Source for Reopened {
    fn name(&self) -> String {
        self.rows.name()
    }

    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn rows(&self) -> Precision<usize> {
        self.rows.rows()
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.rows.part_sizes()
    }

    fn least_share(&self) -> u64 {
        self.rows.least_share()
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let (file, fs) = &self.files[piece.part];
        file.check_is_same(&**fs)?;
        self.rows.clone().read(piece, request)
    }
}
