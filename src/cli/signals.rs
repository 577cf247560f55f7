//! What signals mean to the harness.

use crate::run::matrix::Stop;
use crate::util::progress;
use anyhow::{Result, bail};
use nix::libc::{SIGHUP, SIGINT, SIGTERM, SIGTSTP};
use procfs::process::Process;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The first Ctrl-C means soon. A second, SIGTERM or a lost terminal means now.
pub fn watch_for_interrupt() -> Result<Stop> {
    let stop = Stop::new(CancellationToken::new());
    // Under nohup, a lost terminal must stay harmless.
    for number in [SIGINT, SIGTERM].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP)) {
        let (mut signals, stop) = (signal(SignalKind::from_raw(number))?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            if number == SIGINT {
                stop.soon.cancel();
                signals.recv().await;
            }
            stop.now.cancel();
        });
    }
    Ok(stop)
}

fn is_ignored(number: i32) -> bool {
    let status = Process::myself().and_then(|process| process.status());
    status.is_ok_and(|status| status.sigign & 1 << (number - 1) != 0)
}

/// Deadlines would pass while the harness stood still, and the agent would get the blame.
pub fn refuse_suspension() -> Result<()> {
    let mut signals = signal(SignalKind::from_raw(SIGTSTP))?;
    tokio::spawn(async move {
        while signals.recv().await.is_some() {
            progress::note(
                "A run cannot be suspended, since its clock would go on; Ctrl-C stops it",
            );
        }
    });
    Ok(())
}

/// Drops `work` at an interrupt, which stops its VMs and removes its unfinished files.
pub async fn until<T>(
    interrupt: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    match interrupt.run_until_cancelled(work).await {
        Some(result) => result,
        None => bail!("interrupted"),
    }
}
