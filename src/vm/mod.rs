//! One virtual machine: its folder, its VMM process and a byte stream to its guest.
//!
//! Nothing here knows of tasks, or of what the stream carries.

mod firecracker;
mod folder;
mod kvm;
mod qemu;
mod release;

pub use crate::backend::Backend;
pub use firecracker::Firecracker;

pub use qemu::Qemu;
pub use release::Release;

use crate::cache::Cache;
use crate::image::GuestFiles;
use crate::process::{Log, Programs, supervisor::Supervised};
use crate::text;
use anyhow::{Context, Result};
use async_trait::async_trait;
use folder::VmFolder;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::{path::Path, time::Duration};
use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// Common to both back ends. The kernel hands the variable on to init, for its loader.
const BOOT_ARGUMENTS: &str = "console=ttyS0 quiet panic=-1 pci=off swiotlb=noforce cryptomgr.notests \
                              i8042.noaux i8042.nomux i8042.dumbkbd LD_LIBRARY_PATH=/lib";

/// How long a VMM that has closed its channel may take to be gone.
const EXIT_TIME: Duration = Duration::from_secs(5);

/// How large a VM is.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct VmSize {
    pub vcpus: u8,
    pub memory_mib: u32,
    /// The limit on `/work`, and that on everything else the guest writes. Both use its memory.
    pub scratch_mib: u32,
}

impl VmSize {
    pub const DEFAULT: Self = Self { vcpus: 1, memory_mib: 2048, scratch_mib: 512 };
}

/// A back end. It runs in a VM's folder, and names every file there by a relative path.
#[async_trait]
pub trait Vmm: Send + Sync {
    fn backend(&self) -> Backend;

    /// The command that boots a VM in `folder`.
    fn boot_command(&self, folder: &Path, size: VmSize) -> Result<Command>;

    /// Turns a new connection to the VMM's socket into a stream to the guest.
    async fn reach_guest(&self, socket: UnixStream) -> std::io::Result<UnixStream>;
}

/// A running VM. Dropping it kills the VMM, waits for it, and removes its folder, in that order.
pub struct Vm {
    process: Supervised,
    folder: VmFolder,
    console: Log,
    /// The VMM's own messages, which a guest cannot write to.
    messages: Log,
    /// Ends when both logs are complete.
    logging: Option<JoinHandle<()>>,
}

impl Vm {
    /// The one place where a VMM is started.
    pub async fn launch(
        vmm: &dyn Vmm,
        programs: &Programs,
        cache: &Cache,
        files: &GuestFiles,
        size: VmSize,
    ) -> Result<Self> {
        let folder = VmFolder::create(cache, files).context("preparing a VM's folder")?;
        let mut command = vmm.boot_command(folder.path(), size)?;
        command.current_dir(folder.path());
        let mut process =
            Supervised::spawn(&programs.harness, &command, Signal::SIGKILL, folder.path()).await?;
        let (stdout, stderr) = process.take_output()?;
        let (console, messages) = (Log::default(), Log::default());
        let logs = (console.clone(), messages.clone());
        let logging = tokio::spawn(async move {
            tokio::join!(logs.0.follow(stdout, |_| ()), logs.1.follow(stderr, |_| ()));
        });
        Ok(Self { process, folder, console, messages, logging: Some(logging) })
    }

    /// One try, which fails or hangs while the VM is still starting.
    pub async fn connect(&self, vmm: &dyn Vmm) -> std::io::Result<UnixStream> {
        vmm.reach_guest(UnixStream::connect(self.folder.channel_socket()).await?).await
    }

    /// Puts the bytes of `drive` on the task drive, which the guest must not have mounted yet.
    pub fn supply_task_drive(&self, drive: &Path) -> Result<()> {
        self.folder.fill_task_drive(drive)
    }

    /// The VMM's pid.
    pub fn pid(&self) -> i32 {
        self.process.pid()
    }

    /// The end of what the guest wrote to its console.
    pub fn console(&self) -> Vec<u8> {
        self.console.bytes()
    }

    /// The last lines of the console and of the VMM's messages, for an error.
    pub fn last_words(&self) -> String {
        let lines =
            [text::last_lines(self.console(), 30), text::last_lines(self.messages.bytes(), 5)];
        lines.join("\n").trim().to_owned()
    }

    /// How the VMM ended, if it does so within `patience`. Its logs are then complete.
    pub async fn end_within(&mut self, patience: Duration) -> Option<Result<ExitStatus>> {
        let status = timeout(patience, self.process.wait()).await.ok()?;
        if let Some(logging) = self.logging.take() {
            let _ = timeout(EXIT_TIME, logging).await;
        }
        Some(status)
    }

    /// What was done to the VMM from outside, if anything. A guest can make its VMM exit, or even
    /// crash, but cannot cause any of these.
    pub async fn outside_interference(&mut self) -> Option<String> {
        let Some(status) = self.end_within(EXIT_TIME).await else {
            let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).ok()?;
            let stopped =
                status.lines().any(|line| line.starts_with("State:") && line.contains("stop"));
            return stopped.then(|| "the VMM was stopped from outside".to_owned());
        };
        let signal = match status {
            Ok(status) => status.signal().and_then(|number| Signal::try_from(number).ok()),
            Err(error) => return Some(error.to_string()),
        };
        let killed = matches!(
            signal,
            Some(Signal::SIGKILL | Signal::SIGTERM | Signal::SIGINT | Signal::SIGHUP)
        ) || qemu::reports_a_signal(&self.messages.bytes());
        killed.then(|| "the VMM was killed from outside".to_owned())
    }
}
