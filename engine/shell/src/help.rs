//! `.help` and `.functions`.

use anyhow::bail;
use tpcdi_engine::FunctionInfo;

use crate::arguments;
use crate::command::Command;
use crate::output::text;
use crate::shell::Shell;
use crate::statements;

const WIDEST_PROSE: usize = 100;

const KEYS: &str = "A statement ends with a semicolon, and may span lines. Tab completes.
Ctrl-R searches the history, Ctrl-C cancels, and Ctrl-D leaves.";

pub fn print(shell: &Shell, commands: &[Command], topic: Option<&str>) -> anyhow::Result<()> {
    let Some(topic) = topic else {
        let lines: Vec<_> = commands.iter().map(summary).collect();
        let aliases = r"Also: \d [TABLE], \h NAME, \? and \q.";
        let verbs = wrap(
            &format!(".help NAME also explains {}.", statements::verbs().join(", ")),
            "",
            prose_width(shell),
        );
        return shell.print(&format!("{}\n\n{aliases}\n{verbs}\n{KEYS}", lines.join("\n")));
    };
    let functions = shell.database.database.functions();
    let name = topic.trim_end_matches(['(', ')']);
    // One name can be both an aggregate and a window function.
    let manuals: Vec<_> = functions
        .iter()
        .filter(|function| names(function).any(|known| known.eq_ignore_ascii_case(name)))
        .map(|function| manual(function, prose_width(shell)))
        .collect();
    let manuals = [statements::forms_of(topic).into_iter().map(String::from).collect(), manuals].concat();
    if !manuals.is_empty() {
        return shell.print(&manuals.join("\n\n"));
    }
    if let Some(command) =
        commands.iter().find(|it| it.is_called(topic) || it.is_called(&format!(".{topic}")))
    {
        return shell.print(&summary(command));
    }
    let known =
        functions.iter().flat_map(names).chain(commands.iter().flat_map(|command| command.names).copied());
    bail!("no statement, function or command is called {topic}{}", arguments::suggestion(name, known))
}

pub fn print_functions(shell: &Shell) -> anyhow::Result<()> {
    let functions = shell.database.database.functions();
    let mut paragraphs = Vec::new();
    for kind in ["scalar", "aggregate", "window", "table"] {
        let of_kind = functions.iter().filter(|function| function.kind == kind);
        let names: Vec<_> = of_kind.map(|function| function.name.as_str()).collect();
        paragraphs.push(format!("{kind} functions:\n{}", wrap(&names.join(", "), "  ", prose_width(shell))));
    }
    shell.print(&format!("{}\n\n.help NAME explains one.", paragraphs.join("\n\n")))
}

pub fn names(function: &FunctionInfo) -> impl Iterator<Item = &str> {
    [&function.name].into_iter().chain(&function.aliases).map(String::as_str)
}

fn summary(command: &Command) -> String {
    format!("{:<20}{}", command.usage, command.summary)
}

fn prose_width(shell: &Shell) -> usize {
    shell.width().min(WIDEST_PROSE)
}

fn manual(function: &FunctionInfo, width: usize) -> String {
    let mut paragraphs = vec![format!("{}    ({} function)", function.syntax.trim(), function.kind)];
    if !function.description.is_empty() {
        paragraphs.push(wrap(function.description.trim(), "  ", width));
    }
    if !function.arguments.is_empty() {
        let argument =
            |(name, meaning): &(_, String)| format!("  {name}\n{}", wrap(meaning.trim(), "      ", width));
        paragraphs.push(format!(
            "Arguments:\n{}",
            Vec::from_iter(function.arguments.iter().map(argument)).join("\n")
        ));
    }
    if let Some(example) = &function.example {
        let lines = example.trim().lines().filter(|line| !line.trim_start().starts_with("```"));
        paragraphs
            .push(format!("Example:\n{}", Vec::from_iter(lines.map(|line| format!("  {line}"))).join("\n")));
    }
    if !function.aliases.is_empty() {
        paragraphs.push(format!("Also called: {}", function.aliases.join(", ")));
    }
    paragraphs.join("\n\n")
}

/// Keeps the line ends that there are, since they may belong to a list.
fn wrap(prose: &str, indent: &str, width: usize) -> String {
    let mut lines = Vec::new();
    for source in prose.lines() {
        let mut line = String::new();
        for word in source.split_whitespace() {
            if !line.is_empty() && text::width(&line) + 1 + text::width(word) > width {
                lines.push(std::mem::take(&mut line));
            }
            line.extend([if line.is_empty() { indent } else { " " }, word]);
        }
        lines.push(line);
    }
    lines.join("\n")
}
