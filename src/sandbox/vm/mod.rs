//! One virtual machine: its folder, its VMM process and a byte stream to its guest.
//!
//! Nothing here knows of tasks, or of what the stream carries.

pub mod advice;
mod bare;
mod channel;
mod firecracker;
mod folder;
mod kvm;
mod launcher;
mod monitor;
mod observe;
mod qemu;
mod release;
mod snapshot;

pub use bare::BareVm;
pub use channel::Channel;
pub use firecracker::{Firecracker, firecracker_files};
pub use launcher::Launcher;
pub use qemu::Qemu;
pub use release::Release;
pub use snapshot::Snapshot;

use crate::protocol::isolation::{Backend, Confinement, Device};
use crate::sandbox::process::enclosure::{Enclosure, Root};
use crate::sandbox::process::{Log, Supervised};
use crate::util::text;
use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use folder::VmFolder;
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tokio::net::UnixStream;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Common to both back ends. The kernel hands the variable on to init, for its loader.
const BOOT_ARGUMENTS: &str = "console=ttyS0 quiet panic=-1 pci=off swiotlb=noforce cryptomgr.notests \
                              i8042.noaux i8042.nomux i8042.dumbkbd LD_LIBRARY_PATH=/lib";

/// How long a VMM that has closed its channel may take to be gone.
const EXIT_TIME: Duration = Duration::from_secs(5);

/// For writing all of a large VM's memory to a slow disk.
const SAVE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Of the console and the VMM's messages together. A boot or a panic prints a few KiB.
const MAX_PRINTED_BYTES: usize = 128 << 10;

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

    pub const SMALLEST: Self = Self { vcpus: 1, memory_mib: 512, scratch_mib: 128 };

    /// With more scratch space, files could take the memory that `rm` needs to remove them.
    pub fn max_scratch_mib(memory_mib: u32) -> u32 {
        memory_mib / 4
    }

    pub fn check(self) -> Result<()> {
        ensure!((1..=32).contains(&self.vcpus), "--vcpus must be from 1 to 32");
        ensure!(
            (512..=262_144).contains(&self.memory_mib),
            "--memory-mib must be from 512 to 262144"
        );
        let most = Self::max_scratch_mib(self.memory_mib);
        ensure!(
            (16..=most).contains(&self.scratch_mib),
            "--scratch-mib must be from 16 to {most}, a quarter of --memory-mib"
        );
        Ok(())
    }
}

/// How a VM comes to life.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    Boot,
    /// So that it can be saved as a snapshot.
    BootToSave,
    /// The VMM waits for [`Channel::restore`].
    Restore(&'a Snapshot),
}

/// A back end. It runs in a VM's folder, and names every file there by a relative path.
#[async_trait]
pub trait Vmm: Send + Sync {
    fn backend(&self) -> Backend;

    /// With no link in its path.
    fn program(&self) -> &Path;

    fn jailer(&self) -> Result<PathBuf> {
        bail!("only Firecracker has a jailer")
    }

    /// Whether the program is known to be its makers' own build. `None` if that does not matter.
    fn is_official(&self) -> Option<bool> {
        None
    }

    /// The arguments that start a VM in `folder`.
    fn arguments(&self, folder: &Path, size: VmSize, start: Start<'_>) -> Result<Vec<String>>;

    /// Stops the guest for good, and fills the files of a snapshot, of which `state` is one.
    async fn save(&self, control: &Path, state: &Path) -> Result<()>;

    async fn restore(&self, control: &Path, state: &Path) -> Result<()>;

    /// Whether a connection that is made while the guest wakes up can fall silent for ever.
    fn loses_early_connections(&self) -> bool;

    /// Turns a new connection to the VMM's socket into a stream to the guest.
    async fn reach_guest(&self, socket: UnixStream) -> std::io::Result<UnixStream>;

    /// Asks the running VMM, through its `control` socket.
    async fn describe(&self, control: &Path) -> Result<Description>;
}

/// What a VMM says of itself.
pub struct Description {
    version: String,
    devices: Vec<Device>,
}

/// A running VM. Dropping it kills the VMM, waits for it, and removes its folder, in that order.
pub struct Vm {
    process: Supervised,
    folder: VmFolder,
    vmm: Arc<dyn Vmm>,
    confinement: Confinement,
    enclosure: Enclosure,
    console: Log,
    /// The VMM's own messages, which a guest cannot write to.
    messages: Log,
    flooded: CancellationToken,
    ended: CancellationToken,
}

impl Vm {
    pub const STOPPED: &str = "the VMM was stopped from outside";

    fn new(
        mut process: Supervised,
        folder: VmFolder,
        vmm: Arc<dyn Vmm>,
        confinement: Confinement,
        enclosure: Enclosure,
    ) -> Result<Self> {
        let (stdout, stderr) = process.take_output()?;
        let (console, messages, flooded) =
            (Log::default(), Log::default(), CancellationToken::new());
        let (logs, alarm) = ((console.clone(), messages.clone()), flooded.clone());
        let ended = CancellationToken::new();
        let ending = ended.clone();
        tokio::spawn(async move {
            let printed = AtomicUsize::new(0);
            let count = |bytes: &[u8]| {
                if printed.fetch_add(bytes.len(), Ordering::Relaxed) > MAX_PRINTED_BYTES {
                    alarm.cancel();
                }
            };
            tokio::join!(logs.0.follow(stdout, count), logs.1.follow(stderr, count));
            ending.cancel();
        });
        Ok(Self { process, folder, vmm, confinement, enclosure, console, messages, flooded, ended })
    }

    pub fn channel(&self) -> Channel {
        let sockets = match self.enclosure.root {
            Root::Host => self.folder.short_path(),
            Root::Own | Root::Jail(_) => format!("/proc/{}/cwd", self.pid()).into(),
        };
        Channel { vmm: self.vmm.clone(), sockets, files: self.folder().to_owned() }
    }

    /// Stops a VM that was booted for this, and leaves the files of a snapshot in its folder.
    pub async fn save(&self) -> Result<()> {
        let saved = timeout(SAVE_TIMEOUT, self.channel().save()).await.context("the VMM hangs")?;
        saved.context("saving the VM; make sure that the cache's disk has room for all its memory")
    }

    /// Puts the bytes of `drive` on the task drive, which the guest must not have mounted yet.
    /// Returns their digest.
    pub fn supply_task_drive(&self, drive: &Path) -> Result<String> {
        self.folder.fill_task_drive(drive)
    }

    /// Is cancelled once the guest has printed more on its console than any honest one does.
    pub fn flooded(&self) -> CancellationToken {
        self.flooded.clone()
    }

    /// Is cancelled once the VMM has ended and its logs are complete.
    pub fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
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
    pub fn last_output(&self) -> String {
        let (guest, log) = firecracker::split_off_log(&self.console());
        let messages = log + &text::plain(self.messages.bytes());
        [text::last_lines(guest, 30), text::last_lines(messages, 5)].join("\n").trim().to_owned()
    }

    /// How the VMM ended, if it does so within `patience`. Its logs are then complete.
    pub async fn end_within(&mut self, patience: Duration) -> Option<Result<ExitStatus>> {
        let status = timeout(patience, self.process.wait()).await.ok()?;
        let _ = timeout(EXIT_TIME, self.ended.cancelled()).await;
        Some(status)
    }

    /// Whether a signal has ever stopped the VMM, even if it runs again.
    pub fn was_stopped(&mut self) -> bool {
        self.process.was_stopped()
    }

    /// What was done to the VMM from outside, if anything. A guest can make its VMM exit, or even
    /// crash, but cannot cause any of these.
    pub async fn outside_interference(&mut self) -> Option<String> {
        let Some(status) = self.end_within(EXIT_TIME).await else {
            // A debugger's stop is not reported to the supervisor.
            let state = procfs::process::Process::new(self.pid()).ok()?.status().ok()?.state;
            let is_stopped = state.contains("stop") || self.was_stopped();
            return is_stopped.then(|| Self::STOPPED.to_owned());
        };
        let signal = match status {
            Ok(status) => status.signal().and_then(|number| Signal::try_from(number).ok()),
            Err(error) => return Some(error.to_string()),
        };
        // The kernel kills a VMM at its memory limit, and a guest may have driven it there.
        if self.folder.cgroup().is_some_and(|cgroup| cgroup.has_run_out_of_memory()) {
            return None;
        }
        let killed = matches!(
            signal,
            Some(Signal::SIGKILL | Signal::SIGTERM | Signal::SIGINT | Signal::SIGHUP)
        ) || qemu::reports_a_signal(&self.messages.bytes());
        killed.then(|| "the VMM was killed from outside".to_owned())
    }
}
