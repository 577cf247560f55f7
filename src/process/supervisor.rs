//! Ties a program's life to the harness's, even if the harness is killed.
//!
//! The harness starts `crackmebench supervise -- PROGRAM...` with one end of a socket, the
//! lifeline, as its stdin. The supervisor starts the program and writes its pid on the lifeline.
//! When the lifeline closes, for whatever reason, it stops the program and removes its folder.
//! When the program ends first, it writes the wait status.

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{ChildStderr, ChildStdout};
use tokio_util::sync::CancellationToken;

/// How long a program gets to clean up after its stop signal.
const GRACE: Duration = Duration::from_secs(30);

/// The supervisor's command line.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[arg(long)]
    stop_signal: Signal,
    #[arg(long)]
    remove: PathBuf,
    program: OsString,
    arguments: Vec<OsString>,
}

/// The harness's handle. Dropping it stops the program and waits until it is gone.
pub struct Supervised {
    supervisor: Child,
    lifeline: Option<UnixStream>,
    pid: i32,
    /// The wait status, as far as it has been read.
    status: Vec<u8>,
}

impl Supervised {
    /// Takes the program, arguments and folder from `command`. The environment holds only what
    /// `command` sets. The folder `remove` goes when the program does.
    pub async fn spawn(
        harness: &Path,
        command: &Command,
        stop_signal: Signal,
        remove: &Path,
    ) -> Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let lifeline = UnixStream::from_std(ours)?;
        let mut supervisor = Command::new(harness);
        supervisor.args(["supervise", "--stop-signal", stop_signal.as_str()]);
        supervisor.arg("--remove").arg(remove);
        supervisor.arg("--").arg(command.get_program()).args(command.get_args());
        supervisor.current_dir(command.get_current_dir().unwrap_or(Path::new("/")));
        supervisor
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        // In a group of its own, so that Ctrl-C reaches the harness alone, which decides what ends.
        supervisor
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child =
            supervisor.spawn().with_context(|| format!("starting {}", harness.display()))?;
        // The command holds the supervisor's end of the lifeline open.
        drop(supervisor);

        let mut this =
            Self { supervisor: child, lifeline: Some(lifeline), pid: 0, status: Vec::new() };
        match this.lifeline()?.read_i32().await {
            Ok(pid) => this.pid = pid,
            Err(_) => {
                let mut cause = String::new();
                this.take_output()?.1.read_to_string(&mut cause).await?;
                anyhow::bail!("{}", cause.trim().trim_start_matches("error: "));
            }
        }
        Ok(this)
    }

    fn lifeline(&mut self) -> Result<&mut UnixStream> {
        self.lifeline.as_mut().context("the lifeline is closed")
    }

    /// The program's pid, not the supervisor's.
    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// The program's stdout and stderr, which the caller must keep reading.
    pub fn take_output(&mut self) -> Result<(ChildStdout, ChildStderr)> {
        let pipes = self.supervisor.stdout.take().zip(self.supervisor.stderr.take());
        let (stdout, stderr) = pipes.context("the output was taken already")?;
        Ok((ChildStdout::from_std(stdout)?, ChildStderr::from_std(stderr)?))
    }

    /// Safe to cancel and to call again. Fails if the supervisor itself was stopped.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            if let Ok(status) = self.status[..].try_into() {
                return Ok(ExitStatus::from_raw(i32::from_be_bytes(status)));
            }
            let byte = self
                .lifeline()?
                .read_u8()
                .await
                .context("the supervisor was stopped from outside")?;
            self.status.push(byte);
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.lifeline = None;
        let _ = self.supervisor.wait();
    }
}

/// The body of `crackmebench supervise`.
pub async fn supervise(arguments: Arguments, interrupt: &CancellationToken) -> Result<()> {
    let result = watch(&arguments, interrupt).await;
    let _ = std::fs::remove_dir_all(&arguments.remove);
    result
}

async fn watch(arguments: &Arguments, interrupt: &CancellationToken) -> Result<()> {
    let lifeline =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    lifeline.set_nonblocking(true)?;
    let mut lifeline = UnixStream::from_std(lifeline)?;

    nix::sys::prctl::set_child_subreaper(true)?;
    let mut command = tokio::process::Command::new(&arguments.program);
    command.args(&arguments.arguments).stdin(Stdio::null()).process_group(0);
    // Covers the supervisor's own death. The signal is tied to this thread, which is the main one.
    let stop_signal = arguments.stop_signal;
    // SAFETY: the closure makes one system call; it takes no lock and allocates nothing.
    unsafe { command.pre_exec(move || Ok(nix::sys::prctl::set_pdeathsig(stop_signal)?)) };
    let mut child =
        command.spawn().with_context(|| format!("starting {}", arguments.program.display()))?;
    let group = Pid::from_raw(child.id().context("the program has no pid")? as i32);
    // A failed write means that the harness is gone, which the read below notices.
    let _ = lifeline.write_i32(group.as_raw()).await;

    tokio::select! {
        status = child.wait() => {
            let _ = lifeline.write_i32(status?.into_raw()).await;
            return Ok(());
        }
        _ = lifeline.read_u8() => {}
        () = interrupt.cancelled() => {}
    }
    // The child has not been reaped, so its pid cannot have gone to another process.
    killpg(group, stop_signal)?;
    // Orphans come to us too, so this ends only when all that the program started is gone.
    let mut all_gone =
        tokio::task::spawn_blocking(|| while nix::sys::wait::wait() != Err(Errno::ECHILD) {});
    if tokio::time::timeout(GRACE, &mut all_gone).await.is_err() {
        killpg(group, Signal::SIGKILL)?;
        let _ = tokio::time::timeout(GRACE, all_gone).await;
    }
    Ok(())
}
