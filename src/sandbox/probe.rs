//! Finds out whether Firecracker works on this host, and remembers it until the host reboots.
//!
//! That `/dev/kvm` opens proves nothing: some hosts have a software KVM on which an ordinary kernel
//! never reaches init, and on others a guest boots, but its clones crash.

use super::cache::Kind;
use super::factory::{Factory, StartFailure};
use super::vm::{Start, VmSize};
use crate::util::progress::Step;
use crate::util::{digest, files, text};
use anyhow::{Context, Result, anyhow};
use std::path::PathBuf;
use std::time::Duration;

const BOOT_TIMEOUT: Duration = Duration::from_secs(60);

pub enum ProbeOutcome {
    Works,
    Fails(anyhow::Error),
}

/// With `trusts_failure`, a boot that has failed before is not tried again. An error is a fault
/// that has nothing to do with Firecracker, such as a full disk.
pub async fn probe(factory: &Factory, trusts_failure: bool) -> Result<ProbeOutcome> {
    let marker = marker_path(factory).await?;
    let works = marker.with_extension("restores");
    let fails = marker.with_extension("cannot-boot");
    if works.exists() {
        return Ok(ProbeOutcome::Works);
    }
    if fails.exists() && trusts_failure {
        let cause = anyhow!("a probe boot failed earlier; run `crackmebench doctor` to try again");
        return Ok(ProbeOutcome::Fails(cause));
    }
    if let Err(error) = boot(factory).await {
        // A busy host can run out of time today, and be fine in a minute.
        let advice = if error.downcast_ref::<StartFailure>().is_some_and(|it| it.has_timed_out) {
            "a guest did not boot in time. If the host is busy, try again when it is idle; \
             otherwise its KVM cannot run a guest, so use a bare-metal host"
        } else {
            files::write(&fails, "")?;
            "KVM is there but does not run a guest; use a bare-metal host"
        };
        return Ok(ProbeOutcome::Fails(error.context(advice)));
    }
    factory.snapshot().await?;
    if let Err(error) = restore(factory).await {
        return Ok(ProbeOutcome::Fails(error));
    }
    files::write(&works, "")?;
    Ok(ProbeOutcome::Works)
}

async fn marker_path(factory: &Factory) -> Result<PathBuf> {
    let key = digest::of_parts([
        &procfs::sys::kernel::random::boot_id()?,
        &factory.cache.digest_of(factory.launcher.vmm().program()).await?,
        &text::name_of(factory.launcher.confinement()),
        &factory.files.kernel.sha256,
    ]);
    Ok(factory.cache.folder(Kind::Probes)?.join(key))
}

async fn boot(factory: &Factory) -> Result<()> {
    let step = Step::start("Trying a boot under Firecracker");
    let small = Factory::new(
        factory.launcher.clone(),
        factory.cache.clone(),
        factory.files.clone(),
        VmSize::SMALLEST,
    );
    small.start(Start::Boot, BOOT_TIMEOUT).await?;
    step.finish("it works");
    Ok(())
}

async fn restore(factory: &Factory) -> Result<()> {
    let step = Step::start("Trying a restore under Firecracker");
    let mut clone = factory.restore().await?;
    let completed = clone.run_no_op().await.map_err(anyhow::Error::from);
    let advice = "a guest boots, but its clone does not work; upgrade Firecracker to 1.17 or later";
    let completed = completed.context(advice)?;
    anyhow::ensure!(completed.succeeded(), "{advice}: a command {}", completed.describe_ending());
    step.finish("it works");
    Ok(())
}
