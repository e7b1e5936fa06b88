//! Where results go: standard output, or the file that `.output` names.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cancel::Cancel;

pub enum Destination {
    Stdout,
    File(File, PathBuf),
}

impl Destination {
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!(
            !tpcdi_engine::files::is_url(path),
            ".output writes only local files; COPY ... TO writes to a bucket"
        );
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self::File(file, path.into()))
    }

    pub fn is_terminal(&self) -> bool {
        match self {
            Self::Stdout => io::stdout().is_terminal(),
            Self::File(file, _) => file.is_terminal(),
        }
    }

    /// Gives `print` a buffered writer, which fails as soon as Ctrl-C is pressed.
    pub fn write(
        &self,
        cancel: &Cancel,
        print: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut out = BufWriter::new(Writer { destination: self, cancel });
        match print(&mut out).and_then(|()| Ok(out.flush()?)) {
            // Whoever closed the pipe has read all they wanted, but the later statements must still run.
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }
}

struct Writer<'a> {
    destination: &'a Destination,
    cancel: &'a Cancel,
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancel.check()?;
        // One huge value must not put off the next check.
        let bytes = &bytes[..bytes.len().min(1 << 16)];
        let failure = |place: &dyn std::fmt::Display, cause: io::Error| {
            io::Error::new(cause.kind(), format!("cannot write {place}: {cause}"))
        };
        match self.destination {
            Destination::Stdout => {
                let mut stdout = io::stdout().lock();
                let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
                written.map_err(|cause| failure(&"to standard output", cause))?;
            }
            // A plain error, since only the end of standard output is no failure.
            Destination::File(file, path) => {
                (&*file)
                    .write_all(bytes)
                    .map_err(|cause| failure(&path.display(), io::Error::other(cause)))?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
