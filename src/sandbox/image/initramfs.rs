//! Packs the guest's init, its loader and libraries, and the kernel's modules.

use super::kernel::Kernel;
use crate::sandbox::cache::{Cache, Kind};
use crate::util::dependency::LDD;
use crate::util::{digest, files};
use anyhow::Result;
use cpio::newc::{Builder, ModeFileType};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

const FILE: &str = "initramfs.cpio";
const PAGE_BYTES: usize = 4096;

/// From a path in the archive to the file on the host.
type Contents = BTreeMap<PathBuf, PathBuf>;

pub async fn prepare(cache: &Cache, init: &Path, kernel: &Kernel) -> Result<PathBuf> {
    let mut contents =
        libraries(&String::from_utf8_lossy(&LDD.output(|ldd| _ = ldd.arg(init)).await?));
    contents.insert("init".into(), init.to_owned());
    for module in kernel.modules()? {
        contents.insert(Path::new("modules").join(module.file_name().unwrap_or_default()), module);
    }
    let archive = pack(&contents)?;
    let write = async |folder: &Path| files::write(&folder.join(FILE), &archive);
    Ok(cache.entry(Kind::Initramfs, &digest::of_bytes(&archive), write).await?.join(FILE))
}

/// The loader keeps its path. Libraries go to `/lib`, where the kernel's command line points it.
fn libraries(ldd_output: &str) -> Contents {
    let entry = |line: &str| {
        let (line, _address) = line.trim().rsplit_once(" (")?;
        let (name, path) = line.split_once(" => ").unwrap_or((line, line));
        let inside =
            name.strip_prefix('/').map_or_else(|| Path::new("lib").join(name), PathBuf::from);
        path.starts_with('/').then(|| (inside, path.into()))
    };
    ldd_output.lines().filter_map(entry).collect()
}

fn pack(contents: &Contents) -> Result<Vec<u8>> {
    let mut archive = Vec::new();
    let mut add = |path: &Path, kind, bytes: &[u8]| -> Result<()> {
        let header = Builder::new(&path.to_string_lossy()).mode(0o755).set_mode_file_type(kind);
        let mut entry = header.write(&mut archive, bytes.len().try_into()?);
        entry.write_all(bytes)?;
        entry.finish()?;
        Ok(())
    };
    let folders: BTreeSet<_> = contents.keys().flat_map(|path| path.ancestors().skip(1)).collect();
    for folder in folders.into_iter().filter(|folder| !folder.as_os_str().is_empty()) {
        add(folder, ModeFileType::Directory, &[])?;
    }
    for (inside, outside) in contents {
        add(inside, ModeFileType::Regular, &files::read(outside)?)?;
    }
    let mut archive = cpio::newc::trailer(archive)?;
    // QEMU puts the archive at the top of memory, where SeaBIOS, the firmware that Debian 13 gives
    // it, also puts its ACPI tables. Unless the archive is whole pages, the two can share the last
    // page, and the guest then finds no drives.
    archive.resize(archive.len().next_multiple_of(PAGE_BYTES), 0);
    Ok(archive)
}
