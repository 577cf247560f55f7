//! The shell scripts that build images and kernels, and what they need of the host.
//!
//! They call each other by relative paths, so they are written out as they stand in a checkout.

use super::drive::DriveFile;
use crate::sandbox::process::{Programs, temporary_folder};
use crate::util::dependency::{MKFS_EROFS, MMDEBSTRAP, NEWUIDMAP, TAR};
use crate::util::progress::Step;
use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{User, geteuid};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

pub struct Script {
    path: &'static str,
    pub text: &'static str,
}

macro_rules! script {
    ($path:literal) => {
        Script { path: $path, text: include_str!(concat!("../../../", $path)) }
    };
}

pub const BUILD_IMAGE: Script = script!("rootfs/build");
pub const PACK_IMAGE: Script = script!("rootfs/pack");
pub const CHECK_BUILD: Script = script!("rootfs/check");
pub const BUILD_KERNEL: Script = script!("kernel/build");
pub const DOWNLOAD_KERNEL: Script = script!("kernel/download");
const BOOTSTRAP: Script = script!("rootfs/bootstrap");
static DEBIAN_KEYS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rootfs/keys");

/// The default image is installed in the temporary folder. It is then in the cache twice at once.
const TEMPORARY_GIB: u64 = 4;
const CACHE_GIB: u64 = 5;

impl Script {
    pub async fn run(&self, programs: &Programs, arguments: &[&OsStr], step: &Step) -> Result<()> {
        let scripts = [self, &BOOTSTRAP, &CHECK_BUILD, &PACK_IMAGE];
        let scripts = scripts.map(|script| DriveFile::new(script.path, script.text));
        let keys = DEBIAN_KEYS
            .files()
            .map(|key| DriveFile::new(Path::new("rootfs/keys").join(key.path()), key.contents()));
        let folder = tempfile::tempdir().context("creating a temporary folder")?;
        DriveFile::write_tree(folder.path(), &Vec::from_iter(scripts.into_iter().chain(keys)))?;
        let mut command = Command::new("/bin/sh");
        command.arg(folder.path().join(self.path)).args(arguments);
        programs.run_tool(self.path, &mut command, step).await
    }
}

/// Fails, with the fix, if this user plainly cannot build into the cache's folder `out`.
pub fn check_host(out: &Path) -> Result<()> {
    for dependency in [MMDEBSTRAP, TAR, MKFS_EROFS] {
        dependency.find()?;
    }
    if !geteuid().is_root() {
        NEWUIDMAP.find()?;
        check_id_ranges()?;
    }
    let temporary = temporary_folder();
    check_room(&temporary, TEMPORARY_GIB, "TMPDIR")?;
    check_room(out, CACHE_GIB, "CRACKMEBENCH_HOME")?;
    ensure!(
        !statvfs(&temporary)?.flags().contains(FsFlags::ST_NOEXEC),
        "{} is mounted with noexec, and a build runs programs there; set TMPDIR to another folder",
        temporary.display()
    );
    Ok(())
}

fn check_id_ranges() -> Result<()> {
    let user = User::from_uid(geteuid())?.context("this user has no name")?;
    let name = &user.name;
    for file in ["/etc/subuid", "/etc/subgid"] {
        let ranges = std::fs::read_to_string(file).unwrap_or_default();
        let mut owners = ranges.lines().filter_map(|line| line.split(':').next());
        ensure!(
            owners.any(|owner| owner == name),
            "{name} has no range in {file}, which an image build without root needs; add a free \
             one: sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {name}"
        );
    }
    Ok(())
}

fn check_room(folder: &Path, needed_gib: u64, variable: &str) -> Result<()> {
    let disk =
        statvfs(folder).with_context(|| format!("{}; check {variable}", folder.display()))?;
    let free_mib = (disk.blocks_available() * disk.fragment_size()) >> 20;
    ensure!(
        free_mib >= needed_gib << 10,
        "{} has {free_mib} MiB free, and a build needs {needed_gib} GiB; make room, or set \
         {variable} to a folder on a larger disk",
        folder.display()
    );
    Ok(())
}
