//! A VM's own folder. Its files have the same relative names in every VM.

use crate::cache::Cache;
use crate::image::GuestFiles;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const KERNEL: &str = "vmlinux";
pub const INITRAMFS: &str = "initramfs.cpio";
pub const CHANNEL_SOCKET: &str = "channel.sock";
/// The size of the task drive, which is a sparse placeholder until a task is written into it.
/// Filling it in place needs nothing from the VMM, so it works alike on every back end.
const TASK_DRIVE_BYTES: u64 = 512 << 20;

pub fn drive_file(drive: &str) -> String {
    format!("{drive}.img")
}

pub struct VmFolder {
    folder: TempDir,
    handle: File,
}

impl VmFolder {
    /// The folder is in the cache, so that shared files are hard links and cost nothing.
    pub fn create(cache: &Cache, files: &GuestFiles) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("vm-").tempdir_in(cache.folder("vms")?)?;
        let link = |source: &Path, name: &str| {
            fs::hard_link(source, folder.path().join(name))
                .with_context(|| format!("linking {}", source.display()))
        };
        link(&files.kernel.path(), KERNEL)?;
        link(&files.initramfs, INITRAMFS)?;
        link(&files.image.path(), &drive_file("image"))?;
        link(&files.harness_drive, &drive_file("harness"))?;
        File::create(folder.path().join(drive_file("task")))?.set_len(TASK_DRIVE_BYTES)?;
        Ok(Self { handle: File::open(folder.path())?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A socket's path may have only 107 bytes; this one is short wherever the cache is.
    pub fn channel_socket(&self) -> PathBuf {
        format!("/proc/self/fd/{}/{CHANNEL_SOCKET}", self.handle.as_raw_fd()).into()
    }

    pub fn fill_task_drive(&self, drive: &Path) -> Result<()> {
        let mut source =
            File::open(drive).with_context(|| format!("opening {}", drive.display()))?;
        ensure!(
            source.metadata()?.len() <= TASK_DRIVE_BYTES,
            "{} is too large for the task drive",
            drive.display()
        );
        let mut placeholder =
            File::options().write(true).open(self.path().join(drive_file("task")))?;
        std::io::copy(&mut source, &mut placeholder).context("filling the task drive")?;
        Ok(())
    }
}
