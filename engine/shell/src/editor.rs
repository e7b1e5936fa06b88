//! The line editor: completion, highlighting and saved history.

use std::borrow::Cow;
use std::env;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use rustyline::completion::{Completer, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::DefaultHistory;
use rustyline::validate::Validator;
use rustyline::{Behavior, CompletionType, Config, Context, Helper};
use tpcdi_engine::keywords;

use crate::completion::Names;
use crate::input;
use crate::lexer::{self, Kind, Token};
use crate::output::{Ink, Palette};
use crate::shell::Shell;

const HISTORY_VARIABLE: &str = "TPCDI_HISTORY";
const HISTORY_FILE: &str = ".tpcdi_history";
const HISTORY_ENTRIES: usize = 2000;

pub struct Editor {
    editor: rustyline::Editor<Assistant, DefaultHistory>,
    history_file: Option<PathBuf>,
}

impl Editor {
    pub fn new(shell: &Shell) -> rustyline::Result<Self> {
        // The prompt must not end up among results that are redirected.
        let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder()
            .behavior(behavior)
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .build();
        let mut this = Self { editor: rustyline::Editor::with_config(config)?, history_file: history_file() };
        if let Some(file) = this.history_file.as_ref().filter(|file| file.exists()) {
            let loaded = this.editor.load_history(file);
            this.give_up_history_on(loaded, shell);
        }
        Ok(this)
    }

    /// `pending` holds the statement's earlier lines.
    pub fn read_line(&mut self, prompt: &str, pending: &str, shell: &Shell) -> Result<String, ReadlineError> {
        let names =
            Names { database: shell.database.database.clone(), connection: shell.connection().clone() };
        let palette = Palette::for_stream(true);
        self.editor.set_helper(Some(Assistant { names, pending: pending.into(), palette }));
        let line = self.editor.readline(&(prompt, palette.paint(Ink::Strong, prompt)));
        // Or `.open` could not close the database.
        self.editor.set_helper(None);
        line
    }

    /// Saves at once, so that the entry outlives a crash and reaches other shells.
    pub fn remember(&mut self, entry: &str, shell: &Shell) {
        let added = self.editor.add_history_entry(entry.trim_end());
        if let Some(file) = &self.history_file {
            let saved = added.and_then(|_| self.editor.append_history(file));
            self.give_up_history_on(saved, shell);
        }
    }

    fn give_up_history_on(&mut self, outcome: rustyline::Result<()>, shell: &Shell) {
        if let Err(cause) = outcome
            && let Some(file) = self.history_file.take()
        {
            shell.notice(format_args!("history will not be saved in {}: {cause}", file.display()));
        }
    }
}

fn history_file() -> Option<PathBuf> {
    let chosen = env::var_os(HISTORY_VARIABLE).map(PathBuf::from);
    let file = chosen.or_else(|| Some(env::home_dir()?.join(HISTORY_FILE)))?;
    // Saving sets the file's permissions, which must not happen to the null device.
    (!file.as_os_str().is_empty() && (file.is_file() || !file.exists())).then_some(file)
}

struct Assistant {
    names: Names,
    pending: String,
    palette: Palette,
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(self.names.complete(&self.pending, line, cursor))
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, line: &'l str, _cursor: usize) -> Cow<'l, str> {
        if self.pending.is_empty() && input::is_command(line) {
            return line.into();
        }
        // An earlier line may have opened a quote or a comment.
        let sql = format!("{}{line}", self.pending);
        let start = self.pending.len();
        let paint = |token: Token| {
            let text = &sql[token.start.max(start)..token.end()];
            ink(&token).map_or(text.into(), |ink| self.palette.paint(ink, text))
        };
        lexer::tokens(&sql).filter(|token| token.end() > start).map(paint).collect::<String>().into()
    }

    fn highlight_char(&self, _line: &str, _cursor: usize, kind: CmdKind) -> bool {
        self.palette.is_enabled() && kind != CmdKind::MoveCursor
    }
}

fn ink(token: &Token) -> Option<Ink> {
    match token.kind {
        Kind::Word if keywords().iter().any(|word| word.eq_ignore_ascii_case(token.text)) => {
            Some(Ink::Keyword)
        }
        Kind::Text => Some(Ink::Text),
        Kind::Number => Some(Ink::Number),
        Kind::Comment => Some(Ink::Faint),
        _ => None,
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Validator for Assistant {}

impl Helper for Assistant {}
