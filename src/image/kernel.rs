//! The guest kernel: Debian's prebuilt one, as an ELF file, with the modules that a guest needs.

use crate::cache::Cache;
use crate::process::{MMDEBSTRAP, Programs};
use crate::progress::Step;
use crate::user_file::Format;
use crate::{digest, files};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

const DOWNLOAD_SCRIPT: &str = include_str!("../../kernel/download");
const MODULE_LIST: &str = include_str!("../../kernel/modules.txt");
const MANIFEST_FILE: &str = "kernel.json";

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
    pub(crate) const KIND: &str = "kernels";

    pub(super) fn key() -> String {
        digest::of_parts([DOWNLOAD_SCRIPT, MODULE_LIST])
    }

    pub(super) async fn prepare(cache: &Cache, programs: &Programs) -> Result<Self> {
        let build = async |folder: &Path| build(folder, programs).await;
        Self::open(&cache.entry(Self::KIND, &Self::key(), build).await?)
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), ..files::read_json(&folder.join(MANIFEST_FILE))? })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("vmlinux")
    }

    /// Their names sort in the order in which they must load.
    pub(super) fn modules(&self) -> Result<Vec<PathBuf>> {
        files::list(&self.folder.join("modules"))
    }
}

async fn build(folder: &Path, programs: &Programs) -> Result<()> {
    MMDEBSTRAP.find()?;
    let step = Step::start("Fetching Debian's kernel");
    let package = folder.join("package");
    let mut download = Command::new("/bin/sh");
    download.args(["-c", DOWNLOAD_SCRIPT, "download"]).arg(&package);
    programs.run_tool(&mut download, &step).await.context("downloading the kernel")?;

    let module_tree = files::list(&package.join("usr/lib/modules"))?
        .pop()
        .context("the package has no modules")?;
    let version = module_tree.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let elf = unpack_elf(&files::read(&package.join(format!("boot/vmlinuz-{version}")))?)?;
    let kernel = Kernel {
        format: Format::CURRENT,
        version,
        sha256: digest::of_bytes(&elf),
        folder: folder.to_owned(),
    };
    files::write(&kernel.path(), elf)?;

    let mut modules = ModuleSet::new(&module_tree)?;
    MODULE_LIST
        .lines()
        .filter(|line| !line.starts_with('#'))
        .try_for_each(|name| modules.add(name))?;
    for (position, (name, bytes)) in modules.in_order.iter().enumerate() {
        files::write(&folder.join(format!("modules/{position:02}-{name}.ko")), bytes)?;
    }
    std::fs::remove_dir_all(package)?;
    step.finish(&kernel.version);
    files::write_json(&folder.join(MANIFEST_FILE), &kernel)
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
