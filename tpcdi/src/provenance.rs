//! What a source says of itself: its generator and its scale.

use std::fs;

use crate::source::Source;

/// The text of `digen_report.txt` and `Generator_audit.csv`. Either may be missing.
pub(crate) struct Provenance {
    report: String,
    settings: String,
}

impl Provenance {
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

    fn reported(&self, label: &str) -> Option<&str> {
        self.report.lines().find_map(|line| Some(line.split_once(label)?.1.trim()))
    }
}
