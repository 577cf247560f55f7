//! The harness's end of a [supervisor](super::supervisor).

use super::enclosure::Enclosure;
use super::supervisor::{STOPPED, Started};
use crate::protocol::isolation::Interface;
use anyhow::{Context, Result};
use futures_util::FutureExt;
use nix::sys::signal::Signal;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::{ChildStderr, ChildStdout};

/// Dropping it stops the program and waits until it is gone.
pub struct Supervised {
    supervisor: Child,
    lifeline: Option<UnixStream>,
    started: Started,
    /// The wait status, as far as it has been read.
    status: Vec<u8>,
    was_stopped: bool,
}

impl Supervised {
    /// Takes the program, arguments and folder from `command`. The environment holds only what
    /// `command` sets. The folder `remove` goes when the program does.
    pub async fn spawn(
        harness: &Path,
        command: &Command,
        stop_signal: Signal,
        remove: &Path,
        enclosure: Option<&Enclosure>,
    ) -> Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let lifeline = UnixStream::from_std(ours)?;
        let mut supervisor = Command::new(harness);
        supervisor.args(["supervise", "--stop-signal", stop_signal.as_str()]);
        supervisor.arg("--remove").arg(remove);
        if let Some(enclosure) = enclosure {
            supervisor.arg("--enclosure").arg(serde_json::to_string(enclosure)?);
        }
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

        let mut this = Self {
            supervisor: child,
            lifeline: Some(lifeline),
            started: Started::default(),
            status: Vec::new(),
            was_stopped: false,
        };
        let Ok(length) = this.lifeline()?.read_u32().await else {
            let mut cause = String::new();
            this.take_output()?.1.read_to_string(&mut cause).await?;
            anyhow::bail!(
                "{}",
                cause.lines().next().unwrap_or_default().trim_start_matches("error: ")
            );
        };
        let mut message = vec![0; length as usize];
        this.lifeline()?.read_exact(&mut message).await?;
        this.started = serde_json::from_slice(&message)?;
        Ok(this)
    }

    fn lifeline(&mut self) -> Result<&mut UnixStream> {
        self.lifeline.as_mut().context("the lifeline is closed")
    }

    /// The program's pid, not the supervisor's.
    pub fn pid(&self) -> i32 {
        self.started.pid
    }

    /// The pids of the supervisor and of its children.
    pub fn family(&self) -> Vec<i32> {
        let supervisor = self.supervisor.id() as i32;
        let processes = procfs::process::all_processes().into_iter().flatten().flatten();
        processes
            .filter_map(|process| process.stat().ok())
            .filter(|stat| stat.pid == supervisor || stat.ppid == supervisor)
            .map(|stat| stat.pid)
            .collect()
    }

    /// The network interfaces in its enclosure, just before it started.
    pub fn interfaces(&self) -> &[Interface] {
        &self.started.interfaces
    }

    /// The program's stdout and stderr, which the caller must keep reading.
    pub fn take_output(&mut self) -> Result<(ChildStdout, ChildStderr)> {
        let pipes = self.supervisor.stdout.take().zip(self.supervisor.stderr.take());
        let (stdout, stderr) = pipes.context("the output was taken already")?;
        Ok((ChildStdout::from_std(stdout)?, ChildStderr::from_std(stderr)?))
    }

    /// Whether a signal has ever stopped the program, even if it runs again.
    pub fn was_stopped(&mut self) -> bool {
        // This reads what the supervisor has written so far.
        let _ = self.wait().now_or_never();
        self.was_stopped
    }

    /// Safe to cancel and to call again. Fails if the supervisor itself was stopped.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            if self.status == STOPPED.to_be_bytes() {
                self.status.clear();
                self.was_stopped = true;
            }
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
