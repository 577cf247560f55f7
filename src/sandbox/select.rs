//! Chooses the back end.
//!
//! That `/dev/kvm` opens proves nothing: some hosts have a software KVM on which an ordinary kernel
//! never reaches init. So a probe boot decides, and its answer is kept until the host reboots.

use super::Sandboxes;
use crate::cache::Cache;
use crate::image::{GuestFiles, ImageSource};
use crate::process::Programs;
use crate::progress::{self, Step};
use crate::vm::{Firecracker, Qemu, VmSize};
use crate::{digest, files};
use anyhow::{Context, Result, bail};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
const PROBE_SIZE: VmSize = VmSize { memory_mib: 256, ..VmSize::DEFAULT };
const NO_FIRECRACKER: &str =
    "Firecracker cannot run here (to try things out, use --backend emulated)";

/// The value of `--backend`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendChoice {
    /// Firecracker if it works here, else emulated
    Auto,
    /// Firecracker on KVM; never falls back
    Firecracker,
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
        // A back end that plainly cannot work is reported before the long build.
        let firecracker = match choice {
            BackendChoice::Firecracker => {
                Some(Firecracker::find(&cache, image.vmm()).await.context(NO_FIRECRACKER)?)
            }
            BackendChoice::Auto => {
                Firecracker::find(&cache, image.vmm()).await.inspect_err(announce_fallback).ok()
            }
            BackendChoice::Emulated => None,
        };
        let program = firecracker.as_ref().map(|firecracker| firecracker.program().to_owned());
        let vmm = match firecracker {
            Some(firecracker) => Arc::new(firecracker) as _,
            None => Arc::new(Qemu::find()?) as _,
        };
        let files = GuestFiles::prepare(&cache, &programs, image).await?;
        let mut sandboxes = Self { vmm, programs, cache, files, size };
        if let Some(program) = program
            && let Err(error) = sandboxes.probe(&program, choice).await
        {
            if choice == BackendChoice::Firecracker {
                return Err(error.context(NO_FIRECRACKER));
            }
            announce_fallback(&error);
            sandboxes.vmm = Arc::new(Qemu::find()?);
        }
        Ok(sandboxes)
    }

    /// Asking for Firecracker by name tries again after a failure.
    async fn probe(&self, program: &Path, choice: BackendChoice) -> Result<()> {
        let boot_id = files::read(Path::new("/proc/sys/kernel/random/boot_id"))?;
        let key = digest::of_parts([
            &boot_id,
            digest::of_file(program)?.as_bytes(),
            self.files.kernel.sha256.as_bytes(),
        ]);
        let folder = self.cache.folder("probes")?;
        let (works, fails) =
            (folder.join(format!("{key}.works")), folder.join(format!("{key}.fails")));
        if works.exists() {
            return Ok(());
        }
        if fails.exists() && choice == BackendChoice::Auto {
            bail!("a probe boot failed earlier; run `crackmebench doctor` to try again");
        }
        let step = Step::start("Trying a boot under Firecracker");
        let booted = Self { size: PROBE_SIZE, ..self.clone() }.boot(0, PROBE_TIMEOUT).await;
        files::write(if booted.is_ok() { &works } else { &fails }, "")?;
        booted.context("KVM is there but does not run a guest; use a bare-metal host")?;
        step.finish("it works");
        Ok(())
    }
}

fn announce_fallback(cause: &anyhow::Error) {
    progress::note(format!(
        "Using the emulated back end, whose timings are not comparable: {cause:#}"
    ));
}
