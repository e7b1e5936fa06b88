//! Ctrl-C.

use std::thread;

use anyhow::Context;

pub const EXIT_CODE: i32 = 130;

/// Calls `handle` on a thread of its own for each Ctrl-C from now on.
pub fn on_interrupt(mut handle: impl FnMut() + Send + 'static) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .context("cannot watch for Ctrl-C")?;
    let mut interrupts = {
        let _inside = runtime.enter();
        #[cfg(unix)]
        let interrupts = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
        #[cfg(windows)]
        let interrupts = tokio::signal::windows::ctrl_c();
        interrupts.context("cannot watch for Ctrl-C")?
    };
    thread::spawn(move || {
        while runtime.block_on(interrupts.recv()).is_some() {
            handle();
        }
    });
    Ok(())
}
