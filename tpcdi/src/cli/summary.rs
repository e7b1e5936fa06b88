//! The paragraphs that `run` and `audit` print.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::{AuditGroup, AuditReport, AuditRow, CheckGroup, DISCLAIMER, LoadReport};
use indicatif::HumanCount;

use super::sample::{self, WIDTH, printable};

pub fn print(paragraphs: &[String]) -> io::Result<()> {
    writeln!(io::stdout(), "{}", paragraphs.join("\n\n"))
}

pub fn load(report: &LoadReport, threads: NonZeroUsize) -> String {
    let scale = report.scale.map_or("not stated".into(), |scale| scale.to_string());
    let generator = &report.generator;
    let mut lines = vec![format!(
        "Workload derived from TPC-DI. Scale: {scale}. Threads: {threads}. Generator: {generator}."
    )];
    lines.extend(report.resumed_after_batch.map(|batch| {
        format!("Resumed run: it went on after batch {batch}, so its timings are not those of a whole run.")
    }));
    if report.phases.is_empty() {
        return lines.join("\n") + "\nNo batch was left to load.";
    }
    let is_repeated = report.runs > 1;
    lines.extend(
        is_repeated.then(|| {
            format!("Times are medians of {} runs. The warehouse is that of the last.", report.runs)
        }),
    );
    let spread = if is_repeated { "   Least to most" } else { "" };
    lines.push(format!("\n{:<16}{:>15}{:>11}{:>13}{spread}", "Phase", "Rows", "Seconds", "Rows/s"));
    let line = |name: &str, rows: u64, seconds: f64| {
        let [rows, rate] =
            [rows, (rows as f64 / seconds) as u64].map(|figure| HumanCount(figure).to_string());
        format!("{name:<16}{rows:>15}{seconds:>11.3}{rate:>13}")
    };
    for phase in &report.phases {
        let [least, most] = phase.spread_seconds;
        let spread = if is_repeated { format!("   {least:.3} to {most:.3}") } else { String::new() };
        lines.push(line(&phase_name(phase.batch), phase.rows, phase.seconds) + &spread);
    }
    let phases = || report.phases.iter();
    lines.push(line(
        "Total",
        phases().map(|phase| phase.rows).sum(),
        phases().map(|phase| phase.seconds).sum(),
    ));
    if let Some(metric) = report.derived_rows_per_second {
        lines.push(format!("\nDerived rows/s: {}", HumanCount(metric)));
        lines.push(
            "  = sqrt(historical rows/s x lowest update rows/s), each update taken as at least 1800 s".into(),
        );
    }
    lines.join("\n")
}

pub fn phase_name(batch: u32) -> String {
    if batch == 1 { "Historical load".into() } else { format!("Update {}", batch - 1) }
}

/// For each file of a user's pipeline that differs, its runs if it is a step.
pub fn changed_steps(report: &LoadReport, changed_files: &[PathBuf]) -> String {
    if changed_files.is_empty() {
        return "The pipeline does not differ from the built-in one.".into();
    }
    let mut lines = vec![format!("{:<31}{:>11}{:>13}", "Changed in the pipeline", "Seconds", "Rows written")];
    for path in changed_files {
        lines.push(path.display().to_string());
        let runs_in = |batch| {
            path.starts_with("every_batch")
                || path.starts_with(if batch == 1 { "historical" } else { "incremental" })
        };
        for step in report
            .steps
            .iter()
            .filter(|step| runs_in(step.batch) && path.file_stem() == Some(step.name.as_ref()))
        {
            let rows = HumanCount(step.rows_written).to_string();
            lines.push(format!("  {:<29}{:>11.3}{rows:>13}", phase_name(step.batch), step.seconds));
        }
    }
    lines.join("\n")
}

pub fn audit(report: &AuditReport) -> String {
    [group("Audit", &report.standard), group("Extra checks", &report.extra)].concat().join("\n")
}

fn group(title: &str, group: &AuditGroup) -> Vec<String> {
    let failed = if group.failed > 0 { format!(", {} FAILED", group.failed) } else { String::new() };
    let mut lines = vec![format!("{title}: {} of {} rows OK{failed}", group.passed, group.rows.len())];
    for (position, row) in group.rows.iter().enumerate() {
        if !row.passed {
            let [expected, actual] =
                [&row.expected, &row.actual].map(|value| value.as_deref().unwrap_or("NULL"));
            lines.push(printable(&format!("  FAILED {}: expected {expected}, actual {actual}", label(row))));
            lines.extend(row.offenders.iter().flat_map(|offenders| sample::lines(offenders, &["    > "])));
            // The rows of one check share these.
            if group.rows[position + 1..].iter().all(|later| later.passed || later.check != row.check) {
                lines.extend([
                    wrap(&row.description, "    "),
                    "    To see more, paste this into `tpcdi sql`:".into(),
                ]);
                lines.extend(
                    row.query.iter().flat_map(|query| query.lines()).map(|line| format!("      {line}")),
                );
            }
        }
        if let Some(notice) = &row.notice {
            lines.push(format!("  Notice on {}:\n{}", label(row), wrap(notice, "    ")));
        }
    }
    lines
}

fn label(row: &AuditRow) -> String {
    let batch = row.batch.map_or(String::new(), |batch| format!(", batch {batch}"));
    let group = if row.group == CheckGroup::Standard { "standard" } else { "extra" };
    format!("{group} check {} ({}{batch})", row.check, row.test)
}

/// One sentence to a line, so that each can be searched for.
pub fn disclaimer() -> String {
    DISCLAIMER.replace(". ", ".\n")
}

fn wrap(text: &str, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= WIDTH => line.extend([" ", word]),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n")
}
