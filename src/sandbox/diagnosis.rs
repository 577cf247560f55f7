//! Finds out what this host can run, and how to fix what it cannot.

use super::cache::Cache;
use super::image::{self, DEFAULT_IMAGE, ImageSource};
use super::process::Programs;
use super::vm::{Firecracker, Launcher, Qemu, VmSize, Vmm, advice};
use super::{BackendChoice, Sandboxes};
use crate::protocol::isolation::Backend;
use crate::util::dependency::{LDD, MKFS_EROFS};
use crate::util::text;
use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;

#[derive(Serialize)]
pub struct Finding {
    pub name: String,
    pub ok: bool,
    /// What was found, or the cause and the fix.
    pub detail: String,
}

impl Finding {
    fn new(name: &str, result: Result<String>) -> Self {
        Self {
            name: name.to_owned(),
            ok: result.is_ok(),
            detail: result.unwrap_or_else(|error| format!("{error:#}")),
        }
    }
}

pub struct HostDiagnosis {
    /// The best back end that can run tasks here.
    pub backend: Option<Backend>,
    /// What a run needs.
    pub checks: Vec<Finding>,
    /// What would make the host safer. None of it stops a run.
    pub audit: Vec<Finding>,
}

/// What the checks share. Missing programs are a finding, so their error is kept.
struct Host<'a> {
    cache: &'a Cache,
    programs: Result<Programs>,
    source: ImageSource,
    is_built: bool,
}

impl HostDiagnosis {
    pub async fn make(cache: &Cache, programs: Result<Programs>) -> Result<Self> {
        let source = ImageSource::named(cache, DEFAULT_IMAGE)?;
        let is_built = source.cached(cache)?.is_some();
        let host = Host { cache, programs, source, is_built };

        let programs = Finding::new("programs", host.check_programs());
        let image = Finding::new("image", host.check_image().await);
        let firecracker = host.launcher(Firecracker::find(cache, host.source.vmm()).await).await;
        let qemu = host.launcher(Qemu::find()).await;
        let audit = audit([&firecracker, &qemu].into_iter().flatten());

        let firecracker = match firecracker {
            Ok(launcher) => host.check_boot(&launcher, programs.ok).await,
            Err(error) => Err(error),
        };
        let firecracker = Finding::new("firecracker", firecracker);
        let emulated = Finding::new("emulated", qemu.map(|launcher| launcher.banner().to_owned()));
        let backend = [(Backend::Firecracker, &firecracker), (Backend::Emulated, &emulated)]
            .into_iter()
            .find(|(_, finding)| finding.ok && programs.ok && image.ok)
            .map(|(backend, _)| backend);
        Ok(Self { backend, checks: vec![programs, image, firecracker, emulated], audit })
    }
}

impl Host<'_> {
    fn programs(&self) -> Result<&Programs> {
        self.programs.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn check_programs(&self) -> Result<String> {
        self.programs()?;
        MKFS_EROFS.find()?;
        LDD.find()?;
        Ok("crackmebench-init, mkfs.erofs and ldd are installed".to_owned())
    }

    async fn check_image(&self) -> Result<String> {
        let folder = self.cache.root().display();
        if self.is_built {
            return Ok(format!("built in {folder}"));
        }
        let ImageSource::Recipe(recipe) = &self.source else {
            bail!("the cache has lost the image that was imported; import it again");
        };
        image::check_can_build(self.cache, self.programs(), recipe).await?;
        Ok(format!("will be built on first use in {folder}"))
    }

    async fn launcher(&self, vmm: Result<impl Vmm + 'static>) -> Result<Launcher> {
        Launcher::new(Arc::new(vmm?), self.programs()?, self.cache).await
    }

    /// The probe needs the image, which is too slow to build for a check-up.
    async fn check_boot(&self, launcher: &Launcher, has_programs: bool) -> Result<String> {
        let program = launcher.vmm().program().display();
        if !(self.is_built && has_programs) {
            return Ok(format!(
                "{program} and /dev/kvm are there; after `image build`, doctor also tries a boot"
            ));
        }
        let cache = self.cache.clone();
        let programs = self.programs()?.clone();
        let choice = BackendChoice::Firecracker;
        Sandboxes::prepare(cache, programs, &self.source, choice, VmSize::SMALLEST).await?;
        Ok(format!("{program} boots and restores a guest"))
    }
}

fn audit<'a>(launchers: impl Iterator<Item = &'a Launcher>) -> Vec<Finding> {
    let mut audit = Vec::new();
    for launcher in launchers {
        let backend = launcher.vmm().backend();
        if backend == Backend::Firecracker {
            audit.push(Finding::new("firecracker version", advice::on_version(launcher.banner())));
            audit.push(Finding::new("firecracker build", advice::on_build(launcher.vmm())));
        }
        let level = text::name_of(launcher.confinement());
        let confinement = match launcher.shortfall() {
            Some(shortfall) => Err(anyhow!("only {level:?}, since {shortfall}")),
            None => Ok(level),
        };
        let limits = launcher.check_limits().map(|()| "on memory, CPU and threads".to_owned());
        for (subject, result) in [("confinement", confinement), ("limits", limits)] {
            audit.push(Finding::new(&format!("{} {subject}", text::name_of(backend)), result));
        }
    }
    audit.extend(advice::on_host(Path::new("/")).map(|(name, result)| Finding::new(name, result)));
    audit
}
