//! Gathers evidence on a running VMM: from the kernel, from the VMM, and from the files it was given.

use super::folder::file_of;
use super::{Description, Vm};
use crate::protocol::isolation::{Confinement, Device, Evidence, NAMESPACES};
use crate::sandbox::cache::Cache;
use crate::sandbox::process::cgroup::Cgroup;
use crate::util::{digest, files};
use anyhow::{Context, Result, ensure};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};
use procfs::process::{FDPermissions, Process, Task};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Marks a thread that the kernel runs on a process's behalf, as KVM does.
const PF_USER_WORKER: u32 = 0x4000;

/// A device and an inode.
type FileId = (u64, u64);

impl Vm {
    /// The digest of the task drive is added by whoever fills it.
    pub async fn observe(&self, cache: &Cache) -> Result<Evidence> {
        let Description { version, mut devices } = self.channel().describe().await?;
        let process = Process::new(self.pid())?;
        let view = as_user(self.enclosure.user, || PrivateView::of(&process))?;
        for device in &mut devices {
            if let Device::Drive { name, read_only, .. } = device {
                let file = identify(&self.folder.path().join(file_of(name))).ok();
                let access = file.and_then(|file| view.is_open_for_writing.get(&file));
                *read_only &= access == Some(&false);
            }
        }
        let mut sha256 = BTreeMap::new();
        for name in ["kernel", "initramfs", "image", "harness"] {
            let file = self.folder.path().join(file_of(name));
            sha256.insert(name.to_owned(), cache.digest_of(&file).await?);
        }
        let status = process.status()?;
        let uid = status.ruid;
        ensure!(
            self.enclosure.user.is_none_or(|user| user == uid),
            "the VMM still runs as user {uid}"
        );
        Ok(Evidence {
            confinement: self.confinement,
            vmm_version: version,
            vmm_sha256: self.digest_of_program(&view.program, cache).await?,
            vmm_is_official: self.vmm.is_official(),
            uid,
            gid: status.rgid,
            capabilities: status.capprm,
            seccomp_mode: lowest_seccomp_mode(&process)?,
            environment_bytes: view.environment_bytes,
            has_own_root: view.root != identify(Path::new("/"))?,
            namespaces: own_namespaces(&view.namespaces)?,
            cgroup_limits: Cgroup::of(self.pid()).map(|group| group.limits()).unwrap_or_default(),
            interfaces: self.process.interfaces().to_vec(),
            devices,
            sha256,
            snapshot: None,
        })
    }

    async fn digest_of_program(&self, running: &File, cache: &Cache) -> Result<String> {
        let running = PathBuf::from(format!("/proc/self/fd/{}", running.as_raw_fd()));
        if self.confinement != Confinement::Jailed {
            return cache.digest_of(&running).await;
        }
        // Each jail has a copy of its own, which is far quicker to compare than to hash.
        let (copy, original) = (files::read(&running)?, self.vmm.program());
        match fs::read(original).is_ok_and(|bytes| bytes == copy) {
            true => cache.digest_of(original).await,
            false => Ok(digest::of_bytes(copy)),
        }
    }

    /// By thread id, how long each of the VMM's threads has been ready with no processor to run on.
    pub fn cpu_waits(&self) -> BTreeMap<i32, Duration> {
        let wait = |thread: Task| {
            Some((thread.tid, Duration::from_nanos(thread.schedstat().ok()?.run_delay)))
        };
        let threads = Process::new(self.pid()).and_then(|process| process.tasks());
        threads.into_iter().flatten().flatten().filter_map(wait).collect()
    }

    /// The proportional set size of the VMM, its supervisor and the holder of its namespaces.
    pub fn memory_kib(&self) -> Result<u64> {
        let kib = |pid: i32| {
            let user = self.enclosure.user.filter(|_| pid == self.pid());
            let totals = as_user(user, || Process::new(pid)?.smaps_rollup())?.memory_map_rollup;
            let bytes = totals.iter().find_map(|total| total.extension.map.get("Pss"));
            Ok(bytes.context("the kernel shows no proportional set size")? >> 10)
        };
        self.process.family().into_iter().map(kib).sum()
    }
}

/// What the kernel shows only to a process's own user, or to one that may trace it.
struct PrivateView {
    program: File,
    environment_bytes: usize,
    root: FileId,
    namespaces: Vec<FileId>,
    /// Has each open file.
    is_open_for_writing: BTreeMap<FileId, bool>,
}

impl PrivateView {
    fn of(process: &Process) -> Result<Self> {
        let folder = PathBuf::from(format!("/proc/{}", process.pid));
        let mut is_open_for_writing = BTreeMap::new();
        // The connection that asked for the description may just be closing.
        for descriptor in process.fd()?.flatten() {
            if let Ok(file) = identify(&folder.join(format!("fd/{}", descriptor.fd))) {
                let can_write = descriptor.mode().contains(FDPermissions::WRITE);
                *is_open_for_writing.entry(file).or_default() |= can_write;
            }
        }
        let namespaces = NAMESPACES.iter().map(|kind| identify(&folder.join("ns").join(kind)));
        Ok(Self {
            program: File::open(folder.join("exe"))?,
            environment_bytes: fs::read(folder.join("environ"))?.len(),
            root: identify(&folder.join("root"))?,
            namespaces: namespaces.collect::<Result<_>>()?,
            is_open_for_writing,
        })
    }
}

fn lowest_seccomp_mode(process: &Process) -> Result<u32> {
    // Nothing comes of a thread that has just ended.
    let mode = |thread: Task| {
        let is_the_kernels = thread.stat().ok()?.flags & PF_USER_WORKER != 0;
        thread.status().ok()?.seccomp.filter(|_| !is_the_kernels)
    };
    Ok(process.tasks()?.flatten().filter_map(mode).min().unwrap_or(0))
}

fn own_namespaces(theirs: &[FileId]) -> Result<Vec<String>> {
    let mut own = Vec::new();
    for (kind, namespace) in NAMESPACES.into_iter().zip(theirs) {
        if identify(&Path::new("/proc/self/ns").join(kind))? != *namespace {
            own.push(kind.to_owned());
        }
    }
    Ok(own)
}

/// In a container, root may not trace other users. The change holds for this thread alone.
fn as_user<T>(id: Option<u32>, action: impl FnOnce() -> T) -> T {
    let before = id.map(|id| (setfsgid(Gid::from_raw(id)), setfsuid(Uid::from_raw(id))));
    let result = action();
    if let Some((group, user)) = before {
        setfsuid(user);
        setfsgid(group);
    }
    result
}

fn identify(path: &Path) -> Result<FileId> {
    let metadata = path.metadata().with_context(|| format!("reading {}", path.display()))?;
    Ok((metadata.dev(), metadata.ino()))
}
