//! A VM's own folder and cgroup, which share a name. Its files are named alike in every VM.
//!
//! The harness holds a lock on the folder, so a folder whose lock is free belongs to nobody.

use crate::sandbox::cache::{Cache, Kind};

use crate::sandbox::process::cgroup::Cgroup;
use crate::util::{digest, files, host};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const KERNEL: &str = "kernel.img";
pub const INITRAMFS: &str = "initramfs.img";
/// The two halves of a snapshot.
pub const MEMORY: &str = "memory";
pub const STATE: &str = "state";
pub const CHANNEL_SOCKET: &str = "channel.sock";
pub const CONTROL_SOCKET: &str = "control.sock";
/// The size of the task drive, which is a sparse placeholder until a task is written into it.
/// Filling it in place needs nothing from the VMM, so it works alike on every back end.
const TASK_DRIVE_BYTES: u64 = 512 << 20;
/// The VMM may run as another user. The cache's own folders keep everyone else out.
pub const READABLE: u32 = 0o644;
pub const WRITABLE: u32 = 0o666;

/// For a drive, the kernel or the initramfs.
pub fn file_of(name: &str) -> String {
    format!("{name}.img")
}

pub struct VmFolder {
    /// Kept open, since a VMM could put a link in its place. It closes first, or NFS would keep it.
    task_drive: File,
    folder: TempDir,
    lock: File,
    cgroup: Option<Cgroup>,
}

impl VmFolder {
    /// The folder is in the cache, so that shared files are hard links and cost nothing.
    pub fn create(cache: &Cache, cgroups: Option<&Cgroup>) -> Result<Self> {
        let parent = cache.folder(Kind::Vms)?;
        // Keeps `reclaim` from a folder that is not locked yet.
        let creating = File::open(&parent)?;
        creating.lock_shared()?;
        let folder =
            tempfile::Builder::new().prefix(&prefix()).rand_bytes(12).tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        let task_drive = File::create_new(folder.path().join(file_of("task")))?;
        task_drive.set_len(TASK_DRIVE_BYTES)?;
        task_drive.set_permissions(PermissionsExt::from_mode(READABLE))?;
        let cgroup = cgroups.map(|parent| parent.child(name_of(folder.path())));
        Ok(Self { folder, lock, cgroup, task_drive })
    }

    /// Removes what VMs have left whose harness and supervisor were both killed.
    pub fn reclaim(cache: &Cache, cgroups: Option<&Cgroup>) -> Result<()> {
        let parent = cache.folder(Kind::Vms)?;
        let creating = File::open(&parent)?;
        creating.lock()?;
        let prefix = prefix();
        for path in files::list(&parent)?.iter().filter(|path| name_of(path).starts_with(&prefix)) {
            if File::open(path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                cgroups.inspect(|parent| parent.child(name_of(path)).remove());
                let _ = fs::remove_dir_all(path);
            }
        }
        Ok(())
    }

    pub fn link(&self, source: &Path, name: &str, mode: u32) -> Result<()> {
        fs::set_permissions(source, PermissionsExt::from_mode(mode))
            .and_then(|()| fs::hard_link(source, self.path().join(name)))
            .with_context(|| format!("linking {}", source.display()))
    }

    /// An empty file for the VMM to fill.
    pub fn offer(&self, name: &str) -> Result<()> {
        let file = File::create_new(self.path().join(name))?;
        Ok(file.set_permissions(PermissionsExt::from_mode(WRITABLE))?)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn name(&self) -> &str {
        name_of(self.path())
    }

    pub fn cgroup(&self) -> Option<&Cgroup> {
        self.cgroup.as_ref()
    }

    /// A socket's path may have only 107 bytes; this one is short wherever the cache is.
    pub fn short_path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.lock.as_raw_fd()).into()
    }

    /// Returns the digest of what it wrote.
    pub fn fill_task_drive(&self, drive: &Path) -> Result<String> {
        let bytes = files::read(drive)?;
        let fits = bytes.len() as u64 <= TASK_DRIVE_BYTES;
        ensure!(fits, "{} is too large for the task drive", drive.display());
        self.task_drive.write_all_at(&bytes, 0).context("filling the task drive")?;
        Ok(digest::of_bytes(bytes))
    }
}

impl Drop for VmFolder {
    fn drop(&mut self) {
        self.cgroup.iter().for_each(Cgroup::remove);
    }
}

/// Hosts that share a cache cannot see each other's locks on folders.
fn prefix() -> String {
    format!("vm-{}-", &digest::of_bytes(host::name())[..8])
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
