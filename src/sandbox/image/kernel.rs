//! The guest kernel, as an ELF file, with the modules that a guest needs.

use super::scripts::{BUILD_KERNEL, DOWNLOAD_KERNEL, check_host};
use crate::sandbox::cache::{Cache, Kind};
use crate::sandbox::process::Programs;
use crate::util::dependency::MMDEBSTRAP;
use crate::util::format::Format;
use crate::util::progress::Step;
use crate::util::{digest, files};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};

const MODULE_LIST: &str = include_str!("../../../kernel/modules.txt");
const MINIMAL_CONFIG: &str = include_str!("../../../kernel/minimal.config");
const MANIFEST_FILE: &str = "kernel.json";
const FILE: &str = "vmlinux";

/// Where a kernel comes from.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KernelKind {
    /// Debian's, for cloud machines.
    #[default]
    Prebuilt,
    /// Compiled here, with no more than a guest needs.
    Minimal,
}

impl KernelKind {
    pub(super) fn key(self) -> String {
        digest::of_parts(match self {
            Self::Prebuilt => [DOWNLOAD_KERNEL.text, MODULE_LIST],
            Self::Minimal => [BUILD_KERNEL.text, MINIMAL_CONFIG],
        })
    }
}

/// A kernel that both back ends can boot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kernel {
    format: Format,
    pub version: String,
    pub sha256: String,
    #[serde(skip)]
    folder: PathBuf,
}

impl Kernel {
    pub(super) async fn prepare(
        cache: &Cache,
        programs: &Programs,
        kind: KernelKind,
    ) -> Result<Self> {
        let build = async |folder: &Path| {
            let version = match kind {
                KernelKind::Prebuilt => download(folder, programs).await?,
                KernelKind::Minimal => compile(folder, programs).await?,
            };
            let sha256 = digest::of_file(&folder.join(FILE))?;
            let kernel =
                Self { format: Format::CURRENT, version, sha256, folder: folder.to_owned() };
            files::write_json(&folder.join(MANIFEST_FILE), &kernel)
        };
        Self::open(&cache.entry(Kind::Kernels, &kind.key(), build).await?)
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), ..files::read_json(&folder.join(MANIFEST_FILE))? })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// Their names sort in the order in which they must load.
    pub(super) fn modules(&self) -> Result<Vec<PathBuf>> {
        let modules = self.folder.join("modules");
        if modules.exists() { files::list(&modules) } else { Ok(Vec::new()) }
    }
}

/// Returns the kernel's version.
async fn compile(folder: &Path, programs: &Programs) -> Result<String> {
    check_host(folder)?;
    let step = Step::start("Compiling the minimal kernel");
    let (config, version_file) = (folder.join("config"), folder.join("version"));
    files::write(&config, MINIMAL_CONFIG)?;
    let arguments = [config.as_ref(), folder.as_ref()];
    BUILD_KERNEL.run(programs, &arguments, &step).await.context("compiling the kernel")?;
    let version = String::from_utf8(files::read(&version_file)?)?.trim().to_owned();
    std::fs::remove_file(version_file)?;
    step.finish(&version);
    Ok(version)
}

/// Returns the kernel's version.
async fn download(folder: &Path, programs: &Programs) -> Result<String> {
    MMDEBSTRAP.find()?;
    let step = Step::start("Fetching Debian's kernel");
    let package = folder.join("package");
    let arguments = [package.as_ref()];
    DOWNLOAD_KERNEL.run(programs, &arguments, &step).await.context("downloading the kernel")?;

    let module_tree = files::list(&package.join("usr/lib/modules"))?
        .pop()
        .context("the package has no modules")?;
    let version = module_tree.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let elf = unpack_elf(&files::read(&package.join(format!("boot/vmlinuz-{version}")))?)?;
    files::write(&folder.join(FILE), elf)?;

    let mut modules = ModuleSet::new(&module_tree)?;
    MODULE_LIST
        .lines()
        .filter(|line| !line.starts_with('#'))
        .try_for_each(|name| modules.add(name))?;
    for (position, (name, bytes)) in modules.in_order.iter().enumerate() {
        files::write(&folder.join(format!("modules/{position:02}-{name}.ko")), bytes)?;
    }
    std::fs::remove_dir_all(package)?;
    step.finish(&version);
    Ok(version)
}

/// Takes the ELF file out of a bzImage, as the x86 boot protocol lays it out. It boots faster, and
/// Firecracker before 1.17 takes nothing else.
fn unpack_elf(bz_image: &[u8]) -> Result<Vec<u8>> {
    let locate = || {
        let word = |offset: usize| {
            Some(u32::from_le_bytes(*bz_image.get(offset..)?.first_chunk()?) as usize)
        };
        let setup_bytes = (usize::from(*bz_image.get(0x1f1)?) + 1) * 512;
        // The payload's last four bytes give its unpacked size.
        bz_image.get(setup_bytes + word(0x248)?..)?.get(..word(0x24c)?.checked_sub(4)?)
    };
    let payload = locate().context("the kernel is not a bzImage")?;
    // The kernel is packed with the largest window that zstd has, 128 MiB.
    let mut decoder =
        ruzstd::decoding::StreamingDecoder::new_with_max_window_size(payload, 1 << 27)
            .context("the kernel is not compressed with zstd")?;
    let mut elf = Vec::new();
    decoder.read_to_end(&mut elf)?;
    Ok(elf)
}

/// Modules, each after those that it depends on. They are stored unpacked to spare every boot that work.
struct ModuleSet<'a> {
    tree: &'a Path,
    /// The paths of all loadable modules, one on each line.
    loadable: String,
    in_order: Vec<(String, Vec<u8>)>,
}

impl<'a> ModuleSet<'a> {
    fn new(tree: &'a Path) -> Result<Self> {
        let loadable = String::from_utf8(files::read(&tree.join("modules.order"))?)?;
        Ok(Self { tree, loadable, in_order: Vec::new() })
    }

    fn add(&mut self, name: &str) -> Result<()> {
        let name = name.replace('-', "_");
        let file = format!("/{name}.ko");
        let path = self.loadable.lines().find(|path| path.replace('-', "_").ends_with(&file));
        let Some(path) = path.filter(|_| self.in_order.iter().all(|(added, _)| *added != name))
        else {
            return Ok(());
        };
        let mut module = Vec::new();
        lzma_rust2::XzReader::new(&files::read(&self.tree.join(format!("{path}.xz")))?[..], false)
            .read_to_end(&mut module)?;
        let depends =
            module.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(b"depends="));
        for dependency in String::from_utf8_lossy(depends.unwrap_or_default()).split_terminator(',')
        {
            self.add(dependency)?;
        }
        self.in_order.push((name, module));
        Ok(())
    }
}
