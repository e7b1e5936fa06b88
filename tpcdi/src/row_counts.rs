//! What a source says of itself: its generator, its scale, and the rows of each batch.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use tpcdi_engine::Connection;

use crate::error::{Error, Result};
use crate::source::{Batch, Source};
use crate::text_rows::first_number;

/// The text of `digen_report.txt` and `Generator_audit.csv`. Either may be missing.
pub(crate) struct SourceFacts {
    report: String,
    settings: String,
}

impl SourceFacts {
    pub fn read(source: &Source) -> Self {
        let read = |name| fs::read_to_string(source.folder().join(name)).unwrap_or_default();
        Self { report: read("digen_report.txt"), settings: read("Generator_audit.csv") }
    }

    pub fn generator(&self) -> String {
        match (self.reported("Generator:"), self.reported("DIGen Version:")) {
            (Some(name), _) => name.into(),
            (None, Some(version)) => format!("DIGen {version}"),
            (None, None) => "not named by the source".into(),
        }
    }

    pub fn scale(&self) -> Option<f64> {
        let thousands = || {
            self.settings.lines().find_map(|line| line.strip_prefix("Generator,1,,SF,,"))?.parse::<f64>().ok()
        };
        self.reported("Scale Factor:")
            .and_then(|scale| scale.parse().ok())
            .or_else(|| Some(thousands()? / 1000.0))
    }

    /// Without a report it counts, by the same rule: the lines of the data files, and the XML's actions.
    pub fn rows(&self, batch: &Batch, connection: &Connection) -> Result<u64> {
        let reported = self.reported(&format!("TotalRecords for Batch{}:", batch.number));
        if let Some(rows) = reported.and_then(|rows| rows.parse().ok()) {
            return Ok(rows);
        }
        let count = |(&source, paths): (&&str, &Vec<String>)| match source {
            "CustomerMgmt" => {
                let sql = "SELECT count(*) FROM read_xml($CustomerMgmt, record => 'Action', columns => 'n INT ORDINAL PATH .')";
                Ok(first_number(connection.query_with(sql, &batch.params())?)?.unsigned_abs())
            }
            _ => paths.iter().map(|path| count_lines(Path::new(path))).sum(),
        };
        batch.files.iter().map(count).sum()
    }

    fn reported(&self, label: &str) -> Option<&str> {
        self.report.lines().find_map(|line| Some(line.split_once(label)?.1.trim()))
    }
}

/// Blank lines are no rows.
fn count_lines(path: &Path) -> Result<u64> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path).map_err(Error::unreadable(path))?);
    let (mut line, mut lines) = (Vec::new(), 0);
    while file.read_until(b'\n', &mut line).map_err(Error::unreadable(path))? > 0 {
        lines += u64::from(!line.trim_ascii().is_empty());
        line.clear();
    }
    Ok(lines)
}
