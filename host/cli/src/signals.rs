//! The signals that stop a server, and the one that reloads it.

use std::io;

use spantap::Watcher;

/// Keeps the watcher for as long as the runtime runs, and has it reload on `SIGHUP` where there is one.
pub(crate) fn reload_on_hangup(watcher: Option<Watcher>) -> io::Result<()> {
    #[cfg(unix)]
    let mut hangups = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    tokio::spawn(async move {
        #[cfg(unix)]
        while hangups.recv().await.is_some() {
            match &watcher {
                Some(watcher) => watcher.reload(),
                None => tracing::info!("there is no config file to reload"),
            }
        }
        std::future::pending::<()>().await;
        drop(watcher);
    });
    Ok(())
}

/// Ctrl-C and, where there is one, `SIGTERM`.
pub(crate) struct Signals {
    #[cfg(unix)]
    both: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    #[cfg(unix)]
    pub(crate) fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { both: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?] })
    }

    #[cfg(unix)]
    pub(crate) async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.both;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    #[cfg(not(unix))]
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    #[cfg(not(unix))]
    pub(crate) async fn next(&mut self) {
        tokio::signal::ctrl_c().await.unwrap_or_default();
    }
}
