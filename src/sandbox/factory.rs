//! Makes VMs that know no task: boots one, saves it, and restores the others from that snapshot.

use super::Sandbox;
use super::link::Link;
use crate::cache::Cache;
use crate::image::GuestFiles;
use crate::isolation::Evidence;
use crate::progress::{self, Step};
use crate::protocol::{Event, Request};
use crate::vm::{Launcher, Snapshot, Start, Vm, VmSize};
use anyhow::{Context, Result, anyhow, ensure};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::timeout;

/// Generous, for emulation on a busy host.
const START_TIMEOUT: Duration = Duration::from_secs(180);
const WARM_TIMEOUT: Duration = Duration::from_secs(900);
/// A VMM that fails closes its sockets a moment before it has said why.
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);

pub struct Factory {
    pub launcher: Arc<Launcher>,
    pub cache: Cache,
    pub files: GuestFiles,
    pub size: VmSize,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl Factory {
    pub fn new(launcher: Arc<Launcher>, cache: Cache, files: GuestFiles, size: VmSize) -> Self {
        Self { launcher, cache, files, size, snapshot: Mutex::default() }
    }

    pub async fn boot(&self) -> Result<Sandbox> {
        self.admit(self.start(Start::Boot, START_TIMEOUT).await?)
    }

    /// A snapshot that cannot be restored is made again, once.
    pub async fn restore(&self) -> Result<Sandbox> {
        let restore =
            async |snapshot: &Snapshot| self.start(Start::Restore(snapshot), START_TIMEOUT).await;
        let snapshot = self.snapshot().await?;
        let error = match restore(&snapshot).await {
            Ok(sandbox) => return self.admit(sandbox),
            Err(error) => error,
        };
        progress::note(format!("warning: {error:#}"));
        if self.snapshot.lock().await.take_if(|held| Arc::ptr_eq(held, &snapshot)).is_some() {
            snapshot.discard(&self.cache);
        }
        self.admit(restore(&*self.snapshot().await?).await?)
    }

    /// It is checked, or made, when it is first asked for.
    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let mut held = self.snapshot.lock().await;
        if let Some(snapshot) = &*held {
            return Ok(snapshot.clone());
        }
        let key = Snapshot::key(&self.cache, &self.launcher, &self.files, self.size).await?;
        let snapshot = Snapshot::prepare(&self.cache, &key, self.boot_and_warm()).await;
        Ok(held.insert(Arc::new(snapshot.context("making a snapshot")?)).clone())
    }

    async fn boot_and_warm(&self) -> Result<Vm> {
        let step = Step::start("Booting a VM for the snapshot");
        let mut sandbox = self.admit(self.start(Start::BootToSave, START_TIMEOUT).await?)?;
        step.detail("reading the tools");
        let warmed = sandbox.request(Request::Warm, WARM_TIMEOUT).await?;
        ensure!(matches!(warmed, Event::Done), "the guest did not read its tools");
        sandbox.rehearse().await?;
        let Sandbox { vm, link, .. } = sandbox;
        vm.save().await?;
        // Only now, so that no clone wakes up to a channel that has closed.
        drop(link);
        step.finish("saved");
        Ok(vm.into_inner())
    }

    /// Its evidence has been gathered, but not judged.
    pub async fn start(&self, start: Start<'_>, patience: Duration) -> Result<Sandbox> {
        let mut vm = self.launcher.launch(&self.files, self.size, start).await?;
        let failure = match timeout(patience, self.reach(&vm, start)).await {
            Ok(Ok((link, evidence))) => return Ok(Sandbox::new(vm, link, evidence)),
            Ok(Err(error)) => error,
            Err(_) => anyhow!("no answer in {} s", patience.as_secs()),
        };
        let failure = match vm.end_within(LAST_WORDS_TIME).await {
            Some(Ok(status)) => anyhow!("the VMM ended ({status})"),
            _ => failure,
        };
        let failed =
            if let Start::Restore(_) = start { "was not restored" } else { "did not boot" };
        let message = format!("the VM {failed}: {failure:#}\n{}", vm.last_words());
        Err(anyhow!("{}", message.trim_end()))
    }

    async fn reach(&self, vm: &Vm, start: Start<'_>) -> Result<(Link, Evidence)> {
        let (flooded, ended) = (vm.flooded(), vm.ended());
        let reach = async {
            let channel = vm.channel();
            channel.wait_until_open().await;
            let Start::Restore(snapshot) = start else {
                // A VMM that is still setting its guest up has yet to confine itself.
                let link = Link::connect(&channel, None, flooded).await?;
                return Ok((link, vm.observe(&self.cache).await?));
            };
            let stream = channel.restore().await?;
            let (link, evidence) = tokio::try_join!(
                Link::connect(&channel, stream, flooded),
                vm.observe(&self.cache)
            )?;
            Ok((link, Evidence { snapshot: Some(snapshot.checksum().to_owned()), ..evidence }))
        };
        ended.run_until_cancelled(reach).await.unwrap_or_else(|| Err(anyhow!("the VMM ended")))
    }

    fn admit(&self, sandbox: Sandbox) -> Result<Sandbox> {
        self.require(&sandbox.evidence)?;
        Ok(sandbox)
    }

    fn require(&self, evidence: &Evidence) -> Result<()> {
        let shortfalls = evidence.shortfalls(self.launcher.vmm().backend());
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
}
