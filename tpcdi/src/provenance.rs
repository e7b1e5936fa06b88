//! What a source says of itself: its generator and its scale.

use tpcdi_engine::Connection;

use crate::source::Source;
use crate::text_rows::lines_of;

/// The text of `digen_report.txt` and `Generator_audit.csv`. Either may be missing.
pub(crate) struct Provenance {
    report: String,
    settings: String,
}

impl Provenance {
    pub fn read(connection: &Connection, source: &Source) -> Self {
        let lines = |name| lines_of(connection, &source.top()?.require(name)?);
        let read = |name| lines(name).unwrap_or_default().join("\n");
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

    fn reported(&self, label: &str) -> Option<&str> {
        self.report.lines().find_map(|line| Some(line.split_once(label)?.1.trim()))
    }
}
