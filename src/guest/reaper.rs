//! Collects every dead process, as init must, and reports on the ones that it started.

use crate::protocol::Ending;
use nix::libc;
use nix::sys::{ptrace, signal::Signal};
use nix::unistd::Pid;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

#[derive(Clone, Default)]
pub struct Reaper(Arc<Mutex<HashMap<Pid, oneshot::Sender<Ending>>>>);

impl Reaper {
    pub fn start() -> std::io::Result<Self> {
        let reaper = Self::default();
        let (background, mut deaths) = (reaper.clone(), signal(SignalKind::child())?);
        tokio::spawn(async move {
            while deaths.recv().await.is_some() {
                background.reap();
            }
        });
        Ok(reaper)
    }

    /// Call this before yielding to the runtime, or the ending may be collected unheard.
    pub fn watch(&self, pid: Pid) -> oneshot::Receiver<Ending> {
        let (sender, receiver) = oneshot::channel();
        self.watchers().insert(pid, sender);
        receiver
    }

    fn watchers(&self) -> MutexGuard<'_, HashMap<Pid, oneshot::Sender<Ending>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reap(&self) {
        while let Some((pid, status)) = next_status() {
            let ending = if libc::WIFEXITED(status) {
                Ending::Exited(libc::WEXITSTATUS(status) as u8)
            } else if libc::WIFSIGNALED(status) {
                Ending::Signalled(libc::WTERMSIG(status) as u8)
            } else {
                // A CrackMe that calls PTRACE_TRACEME makes init its tracer, and then stops at
                // every signal until it is told to go on.
                let _ = ptrace::cont(pid, Signal::try_from(libc::WSTOPSIG(status)).ok());
                continue;
            };
            if let Some(watcher) = self.watchers().remove(&pid) {
                let _ = watcher.send(ending);
            }
        }
    }
}

/// nix's `waitpid` would lose a process that a real-time signal killed.
fn next_status() -> Option<(Pid, i32)> {
    let mut status = 0;
    // SAFETY: `status` is valid for writes during the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
    (pid > 0).then(|| (Pid::from_raw(pid), status))
}
