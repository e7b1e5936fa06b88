//! The report as one web page, with no script and nothing to fetch.

use anyhow::Context;
use indicatif::HumanCount;
use minijinja::{Environment, UndefinedBehavior};

use super::record::Record;
use crate::cli::summary::phase_name;

pub fn render(record: &Record) -> anyhow::Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("whole", |figure: f64| HumanCount(figure as u64).to_string());
    environment.add_filter("places", |figure: f64, places: usize| format!("{figure:.places$}"));
    environment.add_filter("size", |bytes: u64| bytesize::ByteSize(bytes).display().si().to_string());
    environment.add_filter("phase_name", phase_name);
    // The name's extension makes the template escape every value.
    let template = include_str!("report.html").replace("/* report.css */", include_str!("report.css"));
    environment.render_named_str("report.html", &template, record).context("cannot render the report")
}
