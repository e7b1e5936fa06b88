//! Which SQL files load a batch, and in which order.

use tpcdi_engine::{Connection, Params};

use crate::error::{Error, Result};
use crate::script::Script;

/// The two kinds of batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Historical,
    Incremental,
}

/// One SQL file. It starts when the steps that its `-- after:` header names have finished.
#[derive(Debug)]
pub(crate) struct Step {
    pub script: Script,
    /// Positions in the phase's list of steps.
    pub after: Vec<usize>,
}

impl Phase {
    pub fn of(batch: u32) -> Self {
        if batch == 1 { Self::Historical } else { Self::Incremental }
    }

    /// The phase's name in the paths of SQL files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Historical => "historical",
            Self::Incremental => "incremental",
        }
    }

    /// Creates or replaces a view over each source. No file is read yet.
    pub fn declare_sources(self, connection: &Connection, params: &Params) -> Result<()> {
        for path in [&format!("sources/{}.sql", self.name()), "sources/every_batch.sql"] {
            Script::at(path)?.run(connection, params)?;
        }
        Ok(())
    }

    pub fn steps(self) -> Result<Vec<Step>> {
        let scripts = [Script::all_in(self.name()), Script::all_in("every_batch")].concat();
        let historical = Script::all_in(Self::Historical.name());
        let step = |&script: &Script| {
            let mut after = Vec::new();
            let headers = script.text().lines().filter_map(|line| line.strip_prefix("-- after:"));
            for name in headers.flat_map(str::split_whitespace) {
                match scripts.iter().position(|other| other.name() == name) {
                    Some(position) => after.push(position),
                    // An update comes after every step of the historical load.
                    None if historical.iter().any(|other| other.name() == name) => {}
                    None => {
                        return Err(Error::Setup(format!(
                            "step {} comes after {name}, which is none",
                            script.name()
                        )));
                    }
                }
            }
            Ok(Step { script, after })
        };
        scripts.iter().map(step).collect()
    }
}
