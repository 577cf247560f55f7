//! `crackmebench doctor`.

use super::options::{self, ModelFiles};
use super::{FAULT, output};
use crate::protocol::isolation::Backend;
use crate::sandbox::cache::Cache;
use crate::sandbox::image::{self, DEFAULT_IMAGE, ImageSource};
use crate::sandbox::process::{LDD, MKFS_EROFS};
use crate::sandbox::vm::{Firecracker, Launcher, Qemu, VmSize, Vmm, advice};
use crate::sandbox::{BackendChoice, Sandboxes};
use crate::util::text;
use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also prove each of these models' key and id, with one cheap call
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    models: Vec<String>,
    #[command(flatten)]
    model_files: ModelFiles,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    /// What was found, or the cause and the fix.
    detail: String,
}

impl Check {
    fn new(name: &str, result: Result<String>) -> Self {
        Self {
            name: name.to_owned(),
            ok: result.is_ok(),
            detail: result.unwrap_or_else(|error| format!("{error:#}")),
        }
    }
}

pub async fn run(arguments: Arguments) -> Result<ExitCode> {
    let models = arguments.model_files.choose(&arguments.models)?;
    let cache = Cache::from_environment()?;
    let source = ImageSource::named(&cache, DEFAULT_IMAGE)?;
    let is_built = source.cached(&cache)?.is_some();
    let programs = Check::new("programs", check_programs());
    let image = Check::new("image", check_image(&cache, is_built));
    let found = Firecracker::find(&cache, source.vmm()).await;
    let launchers = [launcher(found, &cache).await, launcher(Qemu::find(), &cache).await];
    let can_boot = is_built && programs.ok;
    let firecracker = Check::new(
        "firecracker",
        match &launchers[0] {
            Ok(launcher) => check_boot(launcher.vmm().program(), &cache, &source, can_boot).await,
            Err(error) => Err(anyhow!("{error:#}")),
        },
    );
    let emulated = Check::new(
        "emulated",
        match &launchers[1] {
            Ok(launcher) => Ok(launcher.banner().to_owned()),
            Err(error) => Err(anyhow!("{error:#}")),
        },
    );
    let audit = audit(launchers.iter().flatten());

    let usable = [(Backend::Firecracker, &firecracker), (Backend::Emulated, &emulated)];
    let backend = usable
        .iter()
        .find(|(_, check)| check.ok && programs.ok && image.ok)
        .map(|(backend, _)| *backend);
    let (mut checks, mut ok) = (vec![programs, image, firecracker, emulated], backend.is_some());
    for model in models {
        if let Some(check) = model.check().await {
            ok &= check.ok;
            checks.push(Check {
                name: format!("model {}", model.name),
                ok: check.ok,
                detail: check.detail,
            });
        }
    }
    if arguments.json {
        output::json(&json!({"ok": ok, "backend": backend, "checks": checks, "audit": audit}))?;
    } else {
        let row = |check: Check| {
            [check.name, if check.ok { "yes" } else { "no" }.to_owned(), check.detail]
        };
        output::table(["check", "ok", "detail"], checks.into_iter().map(row))?;
        output::line("")?;
        output::table(["audit", "ok", "detail"], audit.into_iter().map(row))?;
        output::line(match backend {
            Some(Backend::Firecracker) => "\nThis host can run tasks under Firecracker.",
            Some(Backend::Emulated) => "\nThis host can run tasks under emulation only.",
            None => "\nThis host cannot run tasks yet.",
        })?;
        if backend.is_some() && !ok {
            output::line("Not every model passed its check.")?;
        }
    }
    Ok(if ok { ExitCode::SUCCESS } else { FAULT.into() })
}

fn check_programs() -> Result<String> {
    options::programs()?;
    MKFS_EROFS.find()?;
    LDD.find()?;
    Ok("crackmebench-init, mkfs.erofs and ldd are installed".to_owned())
}

fn check_image(cache: &Cache, is_built: bool) -> Result<String> {
    if !is_built {
        image::check_can_build()?;
    }
    Ok(format!(
        "{} in {}",
        if is_built { "built" } else { "will be built on first use" },
        cache.root().display()
    ))
}

async fn launcher(vmm: Result<impl Vmm + 'static>, cache: &Cache) -> Result<Launcher> {
    Launcher::new(Arc::new(vmm?), &options::programs()?, cache).await
}

/// What would make the host safer. None of it stops a run.
fn audit<'a>(launchers: impl Iterator<Item = &'a Launcher>) -> Vec<Check> {
    let mut audit = Vec::new();
    for launcher in launchers {
        let (backend, level) = (launcher.vmm().backend(), text::name_of(launcher.confinement()));
        if backend == Backend::Firecracker {
            audit.push(Check::new("firecracker version", advice::on_version(launcher.banner())));
        }
        let confinement = match launcher.shortfall() {
            Some(shortfall) => Err(anyhow!("only {level:?}, since {shortfall}")),
            None => Ok(level),
        };
        let limits = launcher.check_limits().map(|()| "on memory, CPU and threads".to_owned());
        for (subject, finding) in [("confinement", confinement), ("limits", limits)] {
            audit.push(Check::new(&format!("{} {subject}", text::name_of(backend)), finding));
        }
    }
    audit.extend(advice::on_host(Path::new("/")).map(|(name, finding)| Check::new(name, finding)));
    audit
}

/// The probe needs the image, which is too slow to build for a check-up.
async fn check_boot(
    program: &Path,
    cache: &Cache,
    source: &ImageSource,
    can_boot: bool,
) -> Result<String> {
    let program = program.display();
    if !can_boot {
        return Ok(format!(
            "{program} and /dev/kvm are there; after `image build`, doctor also tries a boot"
        ));
    }
    Sandboxes::prepare(
        cache.clone(),
        options::programs()?,
        source,
        BackendChoice::Firecracker,
        VmSize::SMALLEST,
    )
    .await?;
    Ok(format!("{program} boots a guest"))
}
