//! Ties a program's life to the harness's, even if the harness is killed.
//!
//! The harness starts `crackmebench supervise -- PROGRAM...` with one end of a socket, the
//! lifeline, as its stdin. The supervisor starts the program, and says so on the lifeline. When the
//! program is first stopped by a signal, and when it ends, it writes the wait status. When the lifeline closes, for whatever reason, it stops
//! the program and removes its folder and its cgroup.

use super::enclosure::{Enclosure, close_output};
use crate::protocol::isolation::Interface;
use crate::util::progress;
use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// How long a program gets to clean up after its stop signal.
const GRACE: Duration = Duration::from_secs(30);
/// The wait status of a program that SIGSTOP has stopped.
pub(super) const STOPPED: i32 = nix::libc::W_STOPCODE(nix::libc::SIGSTOP);

/// The supervisor's command line.
#[derive(Debug, clap::Args)]
pub struct SupervisorArguments {
    #[arg(long)]
    stop_signal: Signal,
    #[arg(long)]
    remove: PathBuf,
    /// A harness that is still running while it is upgraded uses the alias.
    #[arg(long, alias = "cell", value_parser = |json: &str| serde_json::from_str::<Enclosure>(json))]
    enclosure: Option<Enclosure>,
    program: PathBuf,
    arguments: Vec<OsString>,
}

/// The supervisor's first message, after its length.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Started {
    pub pid: i32,
    pub interfaces: Vec<Interface>,
}

/// The body of `crackmebench supervise`.
pub async fn supervise(
    arguments: SupervisorArguments,
    interrupt: &CancellationToken,
) -> Result<()> {
    let result = watch(&arguments, interrupt).await;
    // The cgroup goes first, since the folder is what leads a later harness to it.
    if let Some(cgroup) = arguments.enclosure.and_then(|enclosure| enclosure.cgroup) {
        cgroup.remove();
    }
    let _ = std::fs::remove_dir_all(&arguments.remove);
    result
}

async fn watch(arguments: &SupervisorArguments, interrupt: &CancellationToken) -> Result<()> {
    let lifeline =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    lifeline.set_nonblocking(true)?;
    let mut lifeline = UnixStream::from_std(lifeline)?;

    nix::sys::prctl::set_child_subreaper(true)?;
    let (mut anchor, mut interfaces) = (None, Vec::new());
    if let Some(enclosure) = &arguments.enclosure {
        anchor = enclosure.open()?;
        interfaces = enclosure.check_network().await?;
    }
    let mut child_changes = signal(SignalKind::child())?;
    let mut child = start(arguments)?;
    let group = Pid::from_raw(child.id().context("the program has no pid")? as i32);
    close_output()?;
    let started = serde_json::to_vec(&Started { pid: group.as_raw(), interfaces })?;
    // A failed write means that the harness is gone, which the read below notices.
    let _ = lifeline.write_u32(started.len() as u32).await;
    let _ = lifeline.write_all(&started).await;

    let mut has_told_of_a_stop = false;
    loop {
        tokio::select! {
            status = child.wait() => {
                let _ = lifeline.write_i32(status?.into_raw()).await;
                // The harness may yet look at the cgroup, to learn why the program ended.
                interrupt.run_until_cancelled(lifeline.read_u8()).await;
                if anchor.is_none() {
                    return Ok(());
                }
                break;
            }
            _ = interrupt.run_until_cancelled(lifeline.read_u8()) => {
                // The child has not been reaped, so its pid cannot have gone to another process.
                killpg(group, arguments.stop_signal)?;
                break;
            }
            _ = child_changes.recv(), if !has_told_of_a_stop => {
                if has_been_stopped(group) {
                    has_told_of_a_stop = true;
                    let _ = lifeline.write_i32(STOPPED).await;
                }
            }
        }
    }
    // Orphans come to us too, so this ends only when all that the program started is gone.
    let reap = || while nix::sys::wait::wait() != Err(Errno::ECHILD) {};
    if anchor.take().is_some() {
        // Nothing survives its namespace; and the maker of one can start no thread.
        reap();
        return Ok(());
    }
    let mut all_gone = tokio::task::spawn_blocking(reap);
    if tokio::time::timeout(GRACE, &mut all_gone).await.is_err() {
        killpg(group, Signal::SIGKILL)?;
        let _ = tokio::time::timeout(GRACE, all_gone).await;
    }
    Ok(())
}

/// It may be running again by now. This reaps nothing.
fn has_been_stopped(child: Pid) -> bool {
    let changes = WaitPidFlag::WSTOPPED | WaitPidFlag::WCONTINUED | WaitPidFlag::WNOHANG;
    matches!(
        waitid(Id::Pid(child), changes),
        Ok(WaitStatus::Stopped(..) | WaitStatus::Continued(_))
    )
}

/// Whatever the harness's own parent left open would be a way out of any enclosure.
fn keep_descriptors_back() -> Result<()> {
    let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    for number in names.filter_map(|name| name.to_str()?.parse().ok()).filter(|number| *number > 2)
    {
        // SAFETY: the call takes plain integers, and only marks the descriptor.
        unsafe { nix::libc::fcntl(number, nix::libc::F_SETFD, nix::libc::FD_CLOEXEC) };
    }
    Ok(())
}

fn start(arguments: &SupervisorArguments) -> Result<tokio::process::Child> {
    let (enclosure, program, stop_signal) =
        (arguments.enclosure.clone(), arguments.program.clone(), arguments.stop_signal);
    let mut command = tokio::process::Command::new(&program);
    command.args(&arguments.arguments).stdin(Stdio::null());
    keep_descriptors_back()?;
    let prepare = move || {
        // In a session of its own, it cannot type into the user's terminal.
        nix::unistd::setsid()?;
        if let Some(Err(error)) = enclosure.as_ref().map(|enclosure| enclosure.enter(&program)) {
            // Only an error's number would reach the parent.
            progress::note(format!("{error:#}"));
            return Err(Errno::EPERM.into());
        }
        // Covers the supervisor's own death. The signal is tied to this thread, the main one.
        Ok(nix::sys::prctl::set_pdeathsig(stop_signal)?)
    };
    // SAFETY: the supervisor has no other thread, so the child may allocate and take locks.
    let child = unsafe { command.pre_exec(prepare) }.spawn();
    child.with_context(|| format!("starting {}", arguments.program.display()))
}
