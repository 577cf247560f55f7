//! Chooses the back end.
//!
//! That `/dev/kvm` opens proves nothing: some hosts have a software KVM on which an ordinary kernel
//! never reaches init. So a probe boot decides, and its answer is kept until the host reboots.

use super::Sandboxes;
use super::factory::Factory;
use crate::protocol::isolation::Confinement;
use crate::sandbox::cache::{Cache, Kind};
use crate::sandbox::image::{GuestFiles, ImageSource};
use crate::sandbox::process::Programs;
use crate::sandbox::vm::{Firecracker, Launcher, Qemu, Start, VmSize};
use crate::util::progress::{self, Step};
use crate::util::{digest, files, text};
use anyhow::{Context, Result, bail};
use std::sync::Arc;
use std::time::Duration;

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

const NO_FIRECRACKER: &str =
    "Firecracker cannot run here (to try things out, use --backend emulated)";

/// The value of `--backend`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendChoice {
    /// Firecracker if it works here, else emulated
    Auto,
    /// Firecracker on KVM; never falls back
    Firecracker,
    /// Firecracker under its jailer, or nothing; needs root and cgroup v2
    Jailed,
    /// QEMU without KVM; slower, so its timeouts are not comparable
    Emulated,
}

impl Sandboxes {
    /// Builds whatever is missing from the cache, and settles on a back end.
    pub async fn prepare(
        cache: Cache,
        programs: Programs,
        image: &ImageSource,
        choice: BackendChoice,
        size: VmSize,
    ) -> Result<Self> {
        let settle = |firecracker: Result<Launcher>| match firecracker {
            Err(error) if choice == BackendChoice::Auto => {
                announce_fallback(&error);
                Ok(None)
            }
            firecracker => firecracker.map(Some).context(NO_FIRECRACKER),
        };
        let emulated = async || Launcher::new(Arc::new(Qemu::find()?), &programs, &cache).await;
        // A back end that plainly cannot work is reported before the long build.
        let firecracker = match choice {
            BackendChoice::Emulated => None,
            _ => settle(firecracker(&cache, &programs, image, choice).await)?,
        };
        let needs_probe = firecracker.is_some();
        let launcher = match firecracker {
            Some(launcher) => launcher,
            None => emulated().await?,
        };
        let files = GuestFiles::prepare(&cache, &programs, image).await?;
        let factory =
            |launcher| Factory::new(Arc::new(launcher), cache.clone(), files.clone(), size);
        let mut chosen = factory(launcher);
        if needs_probe && let Err(error) = chosen.probe(choice).await {
            settle(Err(error))?;
            chosen = factory(emulated().await?);
        }
        if let Some(shortfall) = chosen.launcher.shortfall() {
            let confinement = text::name_of(chosen.launcher.confinement());
            progress::note(format!(
                "The VMM's confinement is only \"{confinement}\", since {shortfall}"
            ));
        }
        chosen.snapshot().await?;
        Ok(Self { factory: Arc::new(chosen), pool: None, stand_in: None })
    }
}

impl Factory {
    /// Asking for Firecracker by name tries again after a failure.
    async fn probe(&self, choice: BackendChoice) -> Result<()> {
        let boot_id = procfs::sys::kernel::random::boot_id()?;
        let key = digest::of_parts([
            boot_id.as_bytes(),
            self.cache.digest_of(self.launcher.vmm().program()).await?.as_bytes(),
            text::name_of(self.launcher.confinement()).as_bytes(),
            self.files.kernel.sha256.as_bytes(),
        ]);
        let folder = self.cache.folder(Kind::Probes)?;
        let (works, fails) =
            (folder.join(format!("{key}.works")), folder.join(format!("{key}.fails")));
        if works.exists() {
            return Ok(());
        }
        if fails.exists() && choice == BackendChoice::Auto {
            bail!("a probe boot failed earlier; run `crackmebench doctor` to try again");
        }
        let step = Step::start("Trying a boot under Firecracker");
        let small = Self::new(
            self.launcher.clone(),
            self.cache.clone(),
            self.files.clone(),
            VmSize::SMALLEST,
        );
        let booted = small.start(Start::Boot, PROBE_TIMEOUT).await;
        files::write(if booted.is_ok() { &works } else { &fails }, "")?;
        booted.context("KVM is there but does not run a guest; use a bare-metal host")?;
        step.finish("it works");
        Ok(())
    }
}

async fn firecracker(
    cache: &Cache,
    programs: &Programs,
    image: &ImageSource,
    choice: BackendChoice,
) -> Result<Launcher> {
    let vmm = Firecracker::find(cache, image.vmm()).await?;
    let launcher = Launcher::new(Arc::new(vmm), programs, cache).await?;
    if choice == BackendChoice::Jailed && launcher.confinement() != Confinement::Jailed {
        bail!("{}", launcher.shortfall().unwrap_or_default());
    }
    Ok(launcher)
}

fn announce_fallback(cause: &anyhow::Error) {
    progress::note(format!(
        "Using the emulated back end, whose timings are not comparable: {cause:#}"
    ));
}
