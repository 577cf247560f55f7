//! Everything that it takes to run commands in a microVM. Nothing here knows of tasks or runs.
//!
//! [`Sandboxes`] hands out pristine VMs, and a [`Sandbox`] runs commands and moves files. A command
//! that fails is data. A sandbox that fails is a [`Fault`], which says whose doing it was. All that
//! comes from the guest is checked for order and size, and every wait has a deadline.
//!
//! Every module is private, so the names below are all that the rest of the program can use.

mod cache;
mod capacity;
mod command;
mod deferred;
mod diagnosis;
mod exchange;
mod factory;
mod files;
mod floor;
mod guest_process;
mod image;
mod link;
mod podman;
mod pool;
mod probe;
mod process;
mod sandboxes;
mod select;
mod stand_in;
mod terminal;
mod vm;

// Getting a VM, and working in it.
pub use capacity::{MAX_JOBS, allow_all_descriptors, allow_descriptors, jobs};
pub use command::{Activity, Captured, Command, Completed, InputStep};
pub use guest_process::GuestProcess;
pub use image::drive::DriveFile;
pub use process::Programs;
pub use sandboxes::{Contents, Sandboxes};
pub use select::BackendChoice;
pub use vm::VmSize;

// A guest's shell on the user's terminal.
pub use terminal::{StdinReader, TerminalEvent, TerminalFilter, TerminalSession};

// What VMs boot from, and where that is kept.
pub use cache::{Cache, DiskUsage, Kind};
pub use image::{DEFAULT_IMAGE, GuestFiles, ImageSource, Recipe};
pub use image::{Kernel, ListedTool, StoredImage, ToolImage};
pub use vm::{Release, firecracker_files};

// For the commands `doctor`, `bench` and `supervise`.
pub use diagnosis::{Finding, HostDiagnosis};
pub use podman::Podman;
pub use process::supervisor::{SupervisorArguments, supervise};
pub use stand_in::{StandInAnswer, StandInScript};

use crate::protocol::isolation::Evidence;
use crate::protocol::{Event, ProcessId, Request, starvation};
use crate::sandbox::vm::Vm;
use command::Running;
use deferred::DeferredDrop;
use exchange::Exchange;
use link::{Broken, Link};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;
use tokio::time::Instant;

/// Why a sandbox is of no more use.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Something that the host saw, and that no code in the guest could have caused.
    #[error("{0}")]
    Host(String),
    /// Silence, a panic or a bad frame. Once untrusted code has run, this counts as its doing.
    #[error("{0}")]
    Guest(String),
}

/// What `/harness/submit` handed over, and when the host received it.
#[derive(Debug)]
pub struct Submitted {
    pub bytes: Vec<u8>,
    pub received: Instant,
}

/// One VM, used once. Dropping it destroys the VM, in the background.
pub struct Sandbox {
    /// Absent only from a stand-in.
    vm: Option<DeferredDrop<Vm>>,
    link: Link,
    evidence: Evidence,
    /// Of each thread of the VMM, when it was last looked at.
    cpu_waits: BTreeMap<i32, Duration>,
    exchange: Exchange,
    commands: BTreeMap<ProcessId, Running>,
    frozen_since: Option<Instant>,
    /// What went wrong while nobody was asking.
    broken: Option<Broken>,
}

impl Sandbox {
    fn new(vm: Option<DeferredDrop<Vm>>, link: Link, evidence: Evidence) -> Self {
        Self {
            vm,
            link,
            evidence,
            cpu_waits: BTreeMap::new(),
            exchange: Exchange::default(),
            commands: BTreeMap::new(),
            frozen_since: None,
            broken: None,
        }
    }

    /// Since this was last asked. Threads wait side by side, so the one that waited longest counts.
    pub fn take_cpu_wait(&mut self) -> Option<Duration> {
        let before = std::mem::replace(&mut self.cpu_waits, self.vm.as_ref()?.cpu_waits());
        let since = |(thread, wait): (_, &Duration)| {
            wait.saturating_sub(before.get(thread).copied().unwrap_or_default())
        };
        self.cpu_waits.iter().map(since).max()
    }

    /// A VMM that was stopped for a while has lost time that the host's clock counted.
    pub fn check_never_stopped(&mut self) -> Result<(), Fault> {
        match self.vm.as_mut().is_some_and(|vm| vm.was_stopped()) {
            true => Err(Fault::Host(Vm::STOPPED.to_owned())),
            false => Ok(()),
        }
    }

    /// Whether waits for a processor could be why it fell silent.
    pub fn was_starved(&mut self) -> bool {
        let wait = self.take_cpu_wait().unwrap_or_default();
        starvation::matters(wait.as_secs_f64(), link::PATIENCE.as_secs_f64())
    }

    /// Starts a shell, as each of an agent's commands does, and nothing else.
    async fn run_no_op(&mut self) -> Result<Completed, Fault> {
        self.run_unattached(Command::shell("/bin/true", link::PATIENCE)).await
    }

    /// A VM has no `/work` until it is attached.
    async fn run_unattached(&mut self, mut command: Command) -> Result<Completed, Fault> {
        command.spawn.folder = "/".to_owned();
        self.run(command).await
    }

    /// Stops or resumes every process but init. Whatever was submitted before has then arrived.
    /// The time in between is not counted against a command.
    pub async fn set_frozen(&mut self, frozen: bool) -> Result<(), Fault> {
        if let Some(since) = std::mem::replace(&mut self.frozen_since, frozen.then(Instant::now)) {
            for id in self.commands.keys() {
                self.exchange.move_deadline(*id, |deadline| deadline + since.elapsed());
            }
        }
        self.perform(Request::SetFrozen(frozen)).await
    }

    /// Receives submissions while no command runs, so that each gets its true time. Safe to cancel.
    /// A fault is kept for the next request, so that a model call that is paid for can finish.
    pub async fn listen(&mut self) -> Infallible {
        while self.broken.is_none() {
            self.broken = match self.link.receive(Instant::now() + link::PATIENCE).await {
                Err(Broken::Silent) => None,
                Err(broken) => Some(broken),
                Ok(_) => Some(Broken::out_of_turn()),
            };
        }
        std::future::pending().await
    }

    /// Returns only when the VM is gone.
    pub fn destroy(self) {
        drop(self.vm.map(DeferredDrop::into_inner));
    }

    pub fn has_submissions(&self) -> bool {
        !self.link.submissions.is_empty()
    }

    /// The submissions received since the last call, in order.
    pub fn take_submissions(&mut self) -> Vec<Submitted> {
        self.exchange.forget_submissions();
        std::mem::take(&mut self.link.submissions)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// A stand-in has none.
    pub fn vmm_pid(&self) -> Option<i32> {
        self.vm.as_ref().map(|vm| vm.pid())
    }

    /// What the VM takes of the host's memory, with a fair share of the pages that it shares.
    pub fn memory_kib(&self) -> anyhow::Result<u64> {
        self.vm.as_ref().map_or(Ok(0), |vm| vm.memory_kib())
    }

    /// The end of what the guest wrote to its console.
    pub fn console(&self) -> Vec<u8> {
        self.vm.as_ref().map(|vm| vm.console()).unwrap_or_default()
    }

    async fn perform(&mut self, request: Request) -> Result<(), Fault> {
        match self.request(request, link::PATIENCE).await? {
            Event::Done => Ok(()),
            _ => Err(self.blame(Broken::out_of_turn()).await),
        }
    }

    async fn send(&mut self, request: Request) -> Result<(), Fault> {
        if let Some(broken) = self.broken.take() {
            return Err(self.blame(broken).await);
        }
        match self.link.send(request).await {
            Ok(()) => Ok(()),
            Err(broken) => Err(self.blame(broken).await),
        }
    }

    async fn blame(&mut self, broken: Broken) -> Fault {
        // A guest that broke the protocol is to blame, whatever happens to its VMM afterwards.
        let interference = match (&broken, &mut self.vm) {
            (Broken::Silent | Broken::Closed, Some(vm)) => vm.outside_interference().await,
            _ => None,
        };
        interference.map_or_else(|| Fault::Guest(broken.to_string()), Fault::Host)
    }
}
