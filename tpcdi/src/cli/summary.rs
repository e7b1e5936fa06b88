//! The paragraphs that `run` and `audit` print.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use indicatif::HumanCount;
use tpcdi::{AuditGroup, AuditReport, AuditRow, DISCLAIMER, LoadReport};

const WIDTH: usize = 96;

pub fn print(paragraphs: &[String]) -> io::Result<()> {
    writeln!(io::stdout(), "{}", paragraphs.join("\n\n"))
}

pub fn load(report: &LoadReport, threads: NonZeroUsize) -> String {
    let scale = report.scale.map_or("not stated".into(), |scale| scale.to_string());
    let mut lines = vec![
        format!(
            "Workload derived from TPC-DI. Scale: {scale}. Threads: {threads}. Generator: {}.",
            report.generator
        ),
        String::new(),
        format!("{:<16}{:>15}{:>11}{:>13}", "Phase", "Rows", "Seconds", "Rows/s"),
    ];
    let line = |name: &str, rows: u64, seconds: f64| {
        let [rows, rate] =
            [rows, (rows as f64 / seconds) as u64].map(|figure| HumanCount(figure).to_string());
        format!("{name:<16}{rows:>15}{seconds:>11.3}{rate:>13}")
    };
    for phase in &report.phases {
        let name =
            if phase.batch == 1 { "Historical load".into() } else { format!("Update {}", phase.batch - 1) };
        lines.push(line(&name, phase.rows, phase.seconds));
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

pub fn audit(report: &AuditReport) -> String {
    [group("Audit", &report.standard), group("Extra checks", &report.extra)].concat().join("\n")
}

fn group(title: &str, group: &AuditGroup) -> Vec<String> {
    let failed = if group.failed > 0 { format!(", {} FAILED", group.failed) } else { String::new() };
    let mut lines = vec![format!("{title}: {} of {} rows OK{failed}", group.passed, group.rows.len())];
    for row in &group.rows {
        if !row.passed {
            let [expected, actual] =
                [&row.expected, &row.actual].map(|value| value.as_deref().unwrap_or("NULL"));
            lines.push(format!("  FAILED {}: expected {expected}, actual {actual}", label(row)));
            lines.push(wrap(&row.description, "    "));
        }
        if let Some(notice) = &row.notice {
            lines.push(format!("  Notice on {}:\n{}", label(row), wrap(notice, "    ")));
        }
    }
    lines
}

fn label(row: &AuditRow) -> String {
    let batch = row.batch.map_or(String::new(), |batch| format!(", batch {batch}"));
    format!("check {} ({}{batch})", row.check, row.test)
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
