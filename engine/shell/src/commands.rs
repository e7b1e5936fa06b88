//! Dot commands.

use anyhow::{Context, anyhow, bail, ensure};
use clap::ValueEnum;
use tpcdi_engine::{quote_name, split_script};

use crate::command::{Argument, Command};
use crate::database::OpenDatabase;
use crate::destination::Destination;
use crate::input::{self, Entry};
use crate::output::Format;
use crate::script::Script;
use crate::shell::{Flow, Shell};
use crate::{arguments, catalog, diagnostic, help, import};

const MAX_NESTED_SCRIPTS: usize = 32;

static COMMANDS: &[Command] = &[
    Command {
        names: &[".help", "\\?", "\\h"],
        usage: ".help [NAME]",
        summary: "List the commands, or explain a command or function",
        arguments: &[Argument::Topic; 3],
        required: 0,
        run: |shell, topic| {
            go_on(help::print(shell, COMMANDS, Some(&*topic.join(" ")).filter(|it| !it.is_empty())))
        },
    },
    Command {
        names: &[".tables", "\\dt"],
        usage: ".tables",
        summary: "List the tables and views",
        arguments: &[],
        required: 0,
        run: |shell, _| describe(shell, &[]),
    },
    Command {
        names: &[".describe", "\\d"],
        usage: ".describe [TABLE]",
        summary: "List a table's columns, or the tables",
        arguments: &[Argument::Table],
        required: 0,
        run: describe,
    },
    Command {
        names: &[".schema"],
        usage: ".schema [TABLE]",
        summary: "Show the statement that creates a table or view, or all",
        arguments: &[Argument::Table],
        required: 0,
        run: schema,
    },
    Command {
        names: &[".versions"],
        usage: ".versions",
        summary: "List the database's versions, for VERSION AS OF",
        arguments: &[],
        required: 0,
        run: |shell, _| go_on(shell.run_statement("SHOW VERSIONS", None)),
    },
    Command {
        names: &[".functions"],
        usage: ".functions",
        summary: "List the functions",
        arguments: &[],
        required: 0,
        run: |shell, _| go_on(help::print_functions(shell)),
    },
    Command {
        names: &[".mode"],
        usage: ".mode [FORMAT]",
        summary: "Print as table, csv, tsv, json, jsonl, markdown or line",
        arguments: &[Argument::Mode],
        required: 0,
        run: mode,
    },
    Command {
        names: &[".maxrows"],
        usage: ".maxrows [N]",
        summary: "Show at most N rows of a table on a terminal; 0 for all",
        arguments: &[Argument::Number],
        required: 0,
        run: max_rows,
    },
    Command {
        names: &[".timer"],
        usage: ".timer on|off",
        summary: "Show how long each statement takes",
        arguments: &[Argument::Switch],
        required: 1,
        run: timer,
    },
    Command {
        names: &[".output"],
        usage: ".output [FILE]",
        summary: "Send results to a file, or back to standard output",
        arguments: &[Argument::Path],
        required: 0,
        run: output,
    },
    Command {
        names: &[".read"],
        usage: ".read FILE",
        summary: "Run a script",
        arguments: &[Argument::Path],
        required: 1,
        run: read,
    },
    Command {
        names: &[".import"],
        usage: ".import FILE TABLE",
        summary: "Load a file into a table, which is created if missing",
        arguments: &[Argument::Path, Argument::Table],
        required: 2,
        run: |shell, given| go_on(import::run(shell, &arguments::path(&given[0]), &given[1])),
    },
    Command {
        names: &[".open"],
        usage: ".open [FOLDER]",
        summary: "Switch to another database, or to a temporary one",
        arguments: &[Argument::Path],
        required: 0,
        run: open,
    },
    Command {
        names: &[".quit", ".exit", "\\q"],
        usage: ".quit",
        summary: "Leave",
        arguments: &[],
        required: 0,
        run: |_, _| Ok(Flow::Quit),
    },
];

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().flat_map(|command| command.names).copied()
}

pub fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.is_called(name))
}

pub fn mode_names() -> impl Iterator<Item = String> {
    Format::value_variants().iter().map(|&format| mode_name(format))
}

/// Stops at the entry's first error. `script` is the name that errors give to where it came from.
pub fn run_entry(shell: &mut Shell, entry: &Entry, script: Option<&str>) -> anyhow::Result<Flow> {
    if input::is_command(&entry.text) {
        shell.cancel.check()?;
        return run(shell, &entry.text).map_err(|error| diagnostic::at_line(error, script, entry.first_line));
    }
    for statement in split_script(&entry.text) {
        shell
            .run_statement(statement.sql, script.map(|name| (name, entry.first_line + statement.line - 1)))
            .map_err(|error| diagnostic::in_statement(error, script, entry, &statement))?;
    }
    Ok(Flow::Continue)
}

fn run(shell: &mut Shell, line: &str) -> anyhow::Result<Flow> {
    let line = line.trim();
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line.trim_end_matches(';'), ""));
    let Some(command) = find(name) else {
        let suggestion = arguments::suggestion(name, names());
        let advice = if suggestion.is_empty() { "; .help lists them" } else { &suggestion };
        bail!("unknown command {name}{advice}");
    };
    let given = arguments::split(rest)?;
    ensure!((command.required..=command.arguments.len()).contains(&given.len()), "usage: {}", command.usage);
    ensure!(given.iter().all(|argument| !argument.is_empty()), "usage: {}", command.usage);
    (command.run)(shell, &given)
}

fn go_on(outcome: anyhow::Result<()>) -> anyhow::Result<Flow> {
    outcome.map(|()| Flow::Continue)
}

fn describe(shell: &mut Shell, table: &[String]) -> anyhow::Result<Flow> {
    let sql = table.first().map_or("SHOW TABLES".into(), |table| format!("DESCRIBE {}", quote_name(table)));
    go_on(shell.run_statement(&sql, None))
}

fn schema(shell: &mut Shell, table: &[String]) -> anyhow::Result<Flow> {
    for name in if table.is_empty() { catalog::created_schemas(shell.connection())? } else { Vec::new() } {
        shell.print(&format!("CREATE SCHEMA {};", quote_name(&name)))?;
    }
    let tables = if table.is_empty() { catalog::tables(shell.connection())? } else { table.to_vec() };
    go_on(catalog::definitions(shell.connection(), &tables)?.iter().try_for_each(|sql| shell.print(sql)))
}

fn mode(shell: &mut Shell, name: &[String]) -> anyhow::Result<Flow> {
    let Some(name) = name.first() else { return go_on(shell.print(&mode_name(shell.format))) };
    shell.format = Format::from_str(name, true).map_err(|_| {
        anyhow!("unknown mode {name}; use one of {}", Vec::from_iter(mode_names()).join(", "))
    })?;
    Ok(Flow::Continue)
}

fn mode_name(format: Format) -> String {
    format.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

fn max_rows(shell: &mut Shell, number: &[String]) -> anyhow::Result<Flow> {
    let Some(number) = number.first() else { return go_on(shell.print(&shell.max_rows.to_string())) };
    shell.max_rows = number.parse().ok().context(".maxrows takes a number of rows, or 0 for all")?;
    Ok(Flow::Continue)
}

fn timer(shell: &mut Shell, switch: &[String]) -> anyhow::Result<Flow> {
    shell.shows_time = match switch.concat().to_lowercase().as_str() {
        "on" => true,
        "off" => false,
        _ => bail!(".timer takes on or off"),
    };
    Ok(Flow::Continue)
}

fn output(shell: &mut Shell, file: &[String]) -> anyhow::Result<Flow> {
    shell.destination = match file.first().filter(|file| *file != "stdout") {
        Some(file) => Destination::create(&arguments::path(file))?,
        None => Destination::Stdout,
    };
    Ok(Flow::Continue)
}

fn read(shell: &mut Shell, file: &[String]) -> anyhow::Result<Flow> {
    ensure!(
        shell.nested_scripts < MAX_NESTED_SCRIPTS,
        "scripts are nested {MAX_NESTED_SCRIPTS} deep; does one read itself?"
    );
    let script = Script::from_file(&arguments::path(&file.concat()))?;
    shell.nested_scripts += 1;
    let outcome = script.run(shell, run_entry);
    shell.nested_scripts -= 1;
    outcome
}

fn open(shell: &mut Shell, folder: &[String]) -> anyhow::Result<Flow> {
    ensure!(!shell.connection().in_transaction(), "a transaction is open; first COMMIT or ROLLBACK");
    let folder = folder.first().map(|folder| arguments::path(folder));
    let options = shell.database.options.clone();
    shell.database = OpenDatabase::open(folder.as_deref(), shell.read_only, options, &shell.cancel)?;
    shell.notice(shell.database.greeting());
    Ok(Flow::Continue)
}
