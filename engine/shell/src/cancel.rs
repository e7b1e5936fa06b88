//! What Ctrl-C does to the work in hand.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use tpcdi_engine::Connection;

use crate::interrupt::{self, Signal};

/// How long a script has to wind down by itself. It cannot if it is stuck on a full pipe.
const PATIENCE: Duration = Duration::from_millis(700);
const REPEAT_EVERY: Duration = Duration::from_millis(20);

/// Clones share one state.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_requested: bool,
    target: Option<Connection>,
}

impl Cancel {
    pub fn on_ctrl_c(keeps_session: bool) -> anyhow::Result<Self> {
        let cancel = Self::default();
        let handler = cancel.clone();
        interrupt::on_interrupt(move |signal| {
            if signal == Signal::CtrlC {
                handler.request();
            }
            if signal != Signal::CtrlC || !keeps_session {
                handler.exit(signal);
            }
        })?;
        Ok(cancel)
    }

    pub fn aim_at(&self, target: Option<Connection>) {
        self.state().target = target;
    }

    pub fn is_requested(&self) -> bool {
        self.state().is_requested
    }

    pub fn check(&self) -> io::Result<()> {
        // Not `ErrorKind::Interrupted`, on which writers try again.
        if self.is_requested() { Err(io::Error::other("interrupted")) } else { Ok(()) }
    }

    /// Withdraws the request, and returns whether there was one.
    pub fn take(&self) -> bool {
        std::mem::take(&mut self.state().is_requested)
    }

    /// Interrupts again and again, because a statement that is only about to start would miss it.
    fn request(&self) {
        self.state().is_requested = true;
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match &*self.state() {
                State { is_requested: false, .. } => return,
                State { target: Some(target), .. } => target.interrupt(),
                State { target: None, .. } => {}
            }
            thread::sleep(REPEAT_EVERY);
        }
    }

    fn exit(&self, signal: Signal) -> ! {
        // Held to the end, or a statement that misses its folder could end the program first, with its own error.
        let _state = self.state();
        interrupt::exit(signal)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
