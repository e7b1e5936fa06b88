//! The description of a dot command, from which it is run, completed and explained.

use crate::shell::{Flow, Shell};

/// What an argument is, for completion.
#[derive(Clone, Copy)]
pub enum Argument {
    Path,
    Table,
    Topic,
    Mode,
    Switch,
    Number,
}

pub struct Command {
    /// The first is its own.
    pub names: &'static [&'static str],
    pub usage: &'static str,
    pub summary: &'static str,
    pub arguments: &'static [Argument],
    pub required: usize,
    pub run: fn(&mut Shell, &[String]) -> anyhow::Result<Flow>,
}

impl Command {
    pub fn is_called(&self, name: &str) -> bool {
        self.names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}
