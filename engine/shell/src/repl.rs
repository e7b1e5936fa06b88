//! The loop that talks to a person.

use std::io::{self, IsTerminal};

use anyhow::Context;
use rustyline::error::ReadlineError;

use crate::editor::Editor;
use crate::input::{Entry, Input};
use crate::lexer::{self, Kind};
use crate::notice::notice;
use crate::output::{Ink, Palette};
use crate::shell::{Flow, ROLLED_BACK, Shell};
use crate::{commands, diagnostic};

pub fn run(mut shell: Shell) -> anyhow::Result<()> {
    shell.notice(concat!("tpcdi ", env!("CARGO_PKG_VERSION"), ". Enter .help for help, and .quit to leave."));
    shell.notice(shell.database.greeting());
    let mut editor = Editor::new(&shell).context("cannot use the terminal")?;
    let mut input = Input::default();
    loop {
        let read = editor.read_line(prompt(&shell, input.pending()), input.pending(), &shell);
        // A terminal that cannot edit lines sends Ctrl-C as a signal.
        if shell.cancel.take() {
            input.finish();
        }
        match read {
            Ok(lines) => {
                if run_lines(&lines, &mut input, &mut editor, &mut shell)? == Flow::Quit {
                    break;
                }
            }
            Err(ReadlineError::Interrupted) => {
                input.finish().into_iter().for_each(|abandoned| editor.remember(&abandoned.text, &shell));
            }
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(cause)) if cause.kind() == io::ErrorKind::InvalidData => {
                input.finish();
                report("the input is not UTF-8");
            }
            Err(cause) => return Err(cause).context("cannot read from the terminal"),
        }
    }
    if !input.pending().is_empty() {
        shell.notice("the last statement has no semicolon, and was not run");
    }
    if shell.connection().in_transaction() {
        notice(ROLLED_BACK);
    }
    Ok(())
}

fn prompt(shell: &Shell, pending: &str) -> &'static str {
    // What is pending ends with a line end, so its last token is white space unless something is open.
    match lexer::tokens(pending).last().map(|token| token.kind) {
        None if shell.connection().in_transaction() => "tpcdi*> ",
        None => "tpcdi> ",
        Some(Kind::Text) => "  ...'> ",
        Some(Kind::QuotedName) => "  ...\"> ",
        Some(_) => "  ...> ",
    }
}

/// Pasted or recalled text can have many lines. As in a script, those after an error are not run.
fn run_lines(lines: &str, input: &mut Input, editor: &mut Editor, shell: &mut Shell) -> anyhow::Result<Flow> {
    let entries: Vec<Entry> = match lone_command(lines, input.pending()) {
        Some(text) => vec![Entry { text, first_line: 1 }],
        None => format!("{lines}\n").split_inclusive('\n').filter_map(|line| input.push(line)).collect(),
    };
    entries.iter().for_each(|entry| editor.remember(&entry.text, shell));
    for (position, entry) in entries.iter().enumerate() {
        match commands::run_entry(shell, entry, None) {
            Ok(Flow::Continue) => continue,
            Ok(Flow::Quit) => return Ok(Flow::Quit),
            Err(_) if shell.cancel.is_requested() => notice("\ninterrupted"),
            Err(error) if diagnostic::is_closed_pipe(&error) => return Err(error),
            Err(error) => report(&format!("{error:#}")),
        }
        let unfinished = input.finish().inspect(|entry| editor.remember(&entry.text, shell));
        if position + 1 < entries.len() || unfinished.is_some() {
            notice("the lines after it were not run; Up brings them back");
        }
        break;
    }
    shell.cancel.take();
    Ok(Flow::Continue)
}

/// Lets a newcomer out: `quit` works without its dot, and `.quit` after a forgotten semicolon.
fn lone_command(line: &str, pending: &str) -> Option<String> {
    let word = line.trim().trim_end_matches(';').to_lowercase();
    if pending.is_empty() {
        return matches!(word.as_str(), "help" | "quit" | "exit").then(|| format!(".{word}"));
    }
    let is_outside_quotes = lexer::tokens(pending).last()?.kind == Kind::Space;
    commands::find(word.split_whitespace().next()?)?;
    (is_outside_quotes && !line.contains('\n')).then(|| line.into())
}

fn report(message: &str) {
    let label = Palette::for_stream(io::stderr().is_terminal()).paint(Ink::Error, "error:");
    notice(format_args!("{label} {message}"));
}
