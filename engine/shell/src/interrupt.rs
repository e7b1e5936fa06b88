//! Ctrl-C, and the other signals that ask a program to end.

use std::sync::Mutex;
use std::thread;

use anyhow::Context;

/// What a shell shows for a program that Ctrl-C has ended.
pub const EXIT_CODE: i32 = 130;

/// The thread that ends the program holds it until then.
static ENDING: Mutex<()> = Mutex::new(());

/// A request to stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// `SIGINT`.
    CtrlC,
    /// `SIGTERM` or `SIGHUP`, with the exit code that a shell would show for it.
    End(i32),
}

/// Ends the program, and leaves none of the engine's drafts, temporary folders or spilled rows behind.
pub fn exit(signal: Signal) -> ! {
    let _ending = ENDING.lock();
    tpcdi_engine::remove_unfinished_files();
    std::process::exit(if let Signal::End(code) = signal { code } else { EXIT_CODE })
}

/// Does not return if another thread is in [`exit`]. Work that fails because its files have gone has nothing to report.
pub fn unless_exiting() {
    drop(ENDING.lock());
}

/// Calls `handle` on a thread of its own for each signal from now on.
pub fn on_interrupt(mut handle: impl FnMut(Signal) + Send + 'static) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .context("cannot watch for Ctrl-C")?;
    let mut next = {
        let _inside = runtime.enter();
        watch().context("cannot watch for Ctrl-C")?
    };
    thread::spawn(move || {
        while let Some(signal) = runtime.block_on(next()) {
            handle(signal);
        }
    });
    Ok(())
}

#[cfg(unix)]
fn watch() -> std::io::Result<impl AsyncFnMut() -> Option<Signal> + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let mut end = signal(SignalKind::terminate())?;
    // Under `nohup` it is ignored, and must stay so. A terminal is what would hang up.
    let at_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
    let mut hangup = signal(if at_terminal || !ignores_hangup() {
        SignalKind::hangup()
    } else {
        SignalKind::terminate()
    })?;
    Ok(async move || {
        tokio::select! {
            biased;
            got = ctrl_c.recv() => got.map(|()| Signal::CtrlC),
            got = end.recv() => got.map(|()| Signal::End(143)),
            got = hangup.recv() => got.map(|()| Signal::End(129)),
        }
    })
}

/// True also where the system does not tell.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask & 1 == 1)
}

#[cfg(windows)]
fn watch() -> std::io::Result<impl AsyncFnMut() -> Option<Signal> + Send> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(async move || ctrl_c.recv().await.map(|()| Signal::CtrlC))
}
