//! The shell's state, and how it runs one entry.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::time::Instant;

use tpcdi_engine::{Connection, Params, Rows};

use crate::args::Args;
use crate::cancel::Cancel;
use crate::database::OpenDatabase;
use crate::destination::Destination;
use crate::lexer;
use crate::notice::notice;
use crate::output::{self, Format, Palette, Screen, text};

pub const ROLLED_BACK: &str = "the transaction has no COMMIT, and was rolled back";

const DEFAULT_MAX_ROWS: usize = 40;
const FALLBACK_WIDTH: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Quit,
}

pub struct Shell {
    pub database: OpenDatabase,
    pub cancel: Cancel,
    pub destination: Destination,
    pub format: Format,
    /// 0 for no limit.
    pub max_rows: usize,
    pub shows_time: bool,
    pub read_only: bool,
    /// How many `.read` commands are running.
    pub nested_scripts: usize,
    params: Params,
    shows_notices: bool,
}

impl Shell {
    pub fn new(database: OpenDatabase, cancel: Cancel, args: &Args) -> Self {
        Self {
            database,
            cancel,
            destination: Destination::Stdout,
            format: args.format,
            max_rows: DEFAULT_MAX_ROWS,
            shows_time: false,
            read_only: args.read_only,
            nested_scripts: 0,
            params: args
                .param
                .iter()
                .fold(Params::new(), |all, (name, value)| all.with(name, value.as_str())),
            shows_notices: !args.quiet && io::stderr().is_terminal(),
        }
    }

    pub fn connection(&self) -> &Connection {
        &self.database.connection
    }

    /// `place` is its script and line, if it has any.
    pub fn run_statement(&self, sql: &str, place: Option<(&str, u64)>) -> anyhow::Result<()> {
        self.cancel.check()?;
        let start = Instant::now();
        let rows = self.connection().query_with(sql, &self.params)?;
        let place = place
            .map_or(String::new(), |(script, line)| format!("{}:{line}: ", text::printable_lines(script)));
        rows.notices()
            .iter()
            .for_each(|message| notice(format_args!("notice: {place}{}", text::printable_lines(message))));
        let mut words = lexer::words(sql).map(str::to_ascii_uppercase);
        let [verb, object] = [words.next(), words.next()].map(Option::unwrap_or_default);
        if !rows.schema().fields().is_empty() {
            self.print_rows(rows, &verb, &object)?;
        } else if let Some(changed) = rows.changed().filter(|&changed| changed > 0 || verb != "CREATE") {
            self.notice(format_args!("{} {}", output::count_rows(changed), past_tense(&verb)));
        }
        if self.shows_time {
            notice(format_args!("Time: {:.3} s", start.elapsed().as_secs_f64()));
        }
        Ok(())
    }

    /// Prints the output of a dot command.
    pub fn print(&self, lines: &str) -> anyhow::Result<()> {
        self.destination.write(&self.cancel, |out| Ok(writeln!(out, "{}", text::printable_lines(lines))?))
    }

    /// Tells a person at a terminal what happened.
    pub fn notice(&self, message: impl Display) {
        if self.shows_notices {
            notice(text::printable_lines(&message.to_string()));
        }
    }

    pub fn width(&self) -> usize {
        let size = console::Term::stdout().size_checked();
        size.map_or(FALLBACK_WIDTH, |(_, columns)| columns.into())
    }

    fn print_rows(&self, rows: Rows, verb: &str, object: &str) -> anyhow::Result<()> {
        let is_document = match verb {
            "EXPLAIN" => rows.schema().fields().last().is_some_and(|field| field.name() == "plan"),
            _ => (verb, object) == ("SHOW", "CREATE"),
        };
        let lists_the_catalog = matches!(verb, "SHOW" | "DESCRIBE" | "DESC");
        let screen = self.destination.is_terminal().then(|| Screen {
            max_width: self.width(),
            max_rows: (self.max_rows > 0 && !lists_the_catalog).then_some(self.max_rows),
            palette: Palette::for_stream(true),
        });
        self.destination.write(&self.cancel, |out| match self.format {
            Format::Table | Format::Line if is_document => output::print_documents(rows, out),
            format => output::print_rows(rows, format, screen, || self.connection().interrupt(), out),
        })
    }
}

impl Drop for Shell {
    /// The Ctrl-C handler lives for ever, and would keep the connection and its files with it.
    fn drop(&mut self) {
        self.cancel.aim_at(None);
    }
}

fn past_tense(verb: &str) -> &'static str {
    match verb {
        "INSERT" => "inserted",
        "UPDATE" => "updated",
        "DELETE" | "TRUNCATE" => "deleted",
        "ERASE" => "erased",
        "COPY" => "copied",
        "CREATE" => "written",
        _ => "changed",
    }
}
