//! Makes sandboxes: boots a VM that knows no task, then attaches one.

use super::Sandbox;
use super::link::{Broken, Link};
use crate::cache::Cache;
use crate::image::GuestFiles;
use crate::image::drive::{self, DriveFile};
use crate::isolation::{Backend, Confinement, Evidence};
use crate::protocol::{Attach, Request};
use crate::vm::{Launcher, Vm, VmSize};
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::time::timeout;

/// Generous, for emulation on a busy host.
const BOOT_TIMEOUT: Duration = Duration::from_secs(180);
/// Firecracker can leave a connection that was made during boot hanging for ever.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_INTERVAL: Duration = Duration::from_millis(20);

/// What a new sandbox is given.
#[derive(Debug, Clone, Copy, Default)]
pub struct Contents<'a> {
    /// The files under `/task`. With none, there is no such folder.
    pub task: &'a [DriveFile],
    /// How often `/harness/submit` works.
    pub submission_limit: u32,
}

/// A source of pristine sandboxes, all with the same back end, image and size.
#[derive(Clone)]
pub struct Sandboxes {
    pub(super) launcher: Arc<Launcher>,
    pub(super) cache: Cache,
    pub(super) files: GuestFiles,
    pub(super) size: VmSize,
}

impl Sandboxes {
    pub fn backend(&self) -> Backend {
        self.launcher.vmm().backend()
    }

    pub fn confinement(&self) -> Confinement {
        self.launcher.confinement()
    }

    pub fn files(&self) -> &GuestFiles {
        &self.files
    }

    pub fn size(&self) -> VmSize {
        self.size
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// No untrusted code has run when this returns, so a failure is always the host's.
    pub async fn start(&self, contents: Contents<'_>) -> Result<Sandbox> {
        let (vm, link) = self.boot(contents.submission_limit, BOOT_TIMEOUT).await?;
        let evidence = vm.observe(&self.cache).await.context("checking the VM's isolation")?;
        self.require(&evidence)?;
        let mut sandbox = Sandbox { vm, link, evidence, last_process: 0, broken: None };
        let mount_task = !contents.task.is_empty();
        if mount_task {
            let drive = drive::prepare(&self.cache, contents.task).await?;
            sandbox
                .evidence
                .sha256
                .insert("task".to_owned(), sandbox.vm.supply_task_drive(&drive)?);
        }
        let mut entropy = [0; 32];
        getrandom::fill(&mut entropy)?;
        let attach = Attach {
            mount_task,
            submission_limit: contents.submission_limit,
            scratch_mib: self.size.scratch_mib,
            since_epoch: SystemTime::UNIX_EPOCH.elapsed()?,
            entropy,
        };
        sandbox.perform(Request::Attach(attach)).await.context("preparing the VM")?;
        Ok(sandbox)
    }

    pub(super) async fn boot(
        &self,
        submission_limit: u32,
        patience: Duration,
    ) -> Result<(Vm, Link)> {
        let mut vm = self.launcher.launch(&self.files, self.size).await?;
        let link = timeout(patience, self.connect(&mut vm, submission_limit)).await;
        let link = link.unwrap_or_else(|_| Err(anyhow!("no answer in {} s", patience.as_secs())));
        let link = link.map_err(|error| {
            anyhow!("{}", format!("the VM did not boot: {error}\n{}", vm.last_words()).trim_end())
        })?;
        Ok((vm, link))
    }

    fn require(&self, evidence: &Evidence) -> Result<()> {
        let shortfalls = evidence.shortfalls(self.backend());
        ensure!(
            shortfalls.is_empty(),
            "the VM was not used, since its VMM must have {}. Make sure that {} is the real program \
             and no wrapper. The host saw: {}",
            shortfalls.join(", "),
            self.launcher.vmm().program().display(),
            serde_json::to_string(evidence)?
        );
        let GuestFiles { kernel, image, .. } = &self.files;
        for (name, sha256, folder) in
            [("kernel", &kernel.sha256, kernel.folder()), ("image", &image.sha256, image.folder())]
        {
            ensure!(
                evidence.sha256.get(name) == Some(sha256),
                "the {name} has changed since it was built; remove {}, then build or import it again",
                folder.display()
            );
        }
        Ok(())
    }

    async fn connect(&self, vm: &mut Vm, submission_limit: u32) -> Result<Link> {
        loop {
            if let Ok(Ok(stream)) = timeout(CONNECT_TIMEOUT, vm.connect()).await {
                match Link::greet(stream, getrandom::u64()?, submission_limit, vm.flooded()).await {
                    Ok(link) => return Ok(link),
                    Err(Broken::Violation(cause)) => bail!(cause),
                    Err(Broken::Closed | Broken::Silent) => {}
                }
            }
            if let Some(status) = vm.end_within(CONNECT_INTERVAL).await {
                bail!("the VMM ended ({})", status?);
            }
        }
    }
}
