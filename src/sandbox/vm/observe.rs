//! Gathers evidence on a running VMM: from the kernel, from the VMM, and from the files it was given.

use super::folder::file_of;
use super::{Description, Vm};
use crate::protocol::isolation::{Confinement, Device, Evidence, NAMESPACES};
use crate::sandbox::cache::Cache;
use crate::sandbox::process::cgroup::Cgroup;
use crate::util::{digest, files};
use anyhow::{Context, Result, ensure};
use nix::libc::{O_ACCMODE, O_RDONLY};
use nix::unistd::{Gid, Uid, setfsgid, setfsuid};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Marks a thread that the kernel runs on a process's behalf, as KVM does.
const PF_USER_WORKER: u64 = 0x4000;

/// A device and an inode.
type FileId = (u64, u64);

impl Vm {
    /// The digest of the task drive is added by whoever fills it.
    pub async fn observe(&self, cache: &Cache) -> Result<Evidence> {
        let Description { version, mut devices } = self.channel().describe().await?;
        let process = Process(format!("/proc/{}", self.pid()).into());
        let view = as_user(self.enclosure.user, || process.view())?;
        for device in &mut devices {
            if let Device::Drive { name, read_only, .. } = device {
                let file = identify(&self.folder.path().join(file_of(name))).ok();
                *read_only &= file.and_then(|file| view.open_files.get(&file)) == Some(&O_RDONLY);
            }
        }
        let mut sha256 = BTreeMap::new();
        for name in ["kernel", "initramfs", "image", "harness"] {
            let file = self.folder.path().join(file_of(name));
            sha256.insert(name.to_owned(), cache.digest_of(&file).await?);
        }
        let status = fs::read_to_string(process.0.join("status"))?;
        let uid = field(&status, "Uid:")?.parse()?;
        ensure!(
            self.enclosure.user.is_none_or(|user| user == uid),
            "the VMM still runs as user {uid}"
        );
        Ok(Evidence {
            confinement: self.confinement,
            vmm_version: version,
            vmm_sha256: self.digest_of_program(&view.program, cache).await?,
            uid,
            gid: field(&status, "Gid:")?.parse()?,
            capabilities: u64::from_str_radix(field(&status, "CapPrm:")?, 16)?,
            seccomp_mode: process.seccomp_mode()?,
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

    /// How long each of the VMM's threads has been ready to run with no processor to run on.
    pub fn cpu_waits(&self) -> BTreeMap<OsString, Duration> {
        let wait = |thread: fs::DirEntry| {
            let statistics = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            let nanoseconds = statistics.split(' ').nth(1)?.parse().ok()?;
            Some((thread.file_name(), Duration::from_nanos(nanoseconds)))
        };
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid()));
        threads.into_iter().flatten().flatten().filter_map(wait).collect()
    }

    /// The proportional set size of the VMM, its supervisor and the holder of its namespaces.
    pub fn memory_kib(&self) -> Result<u64> {
        let kib = |pid: i32| {
            let user = self.enclosure.user.filter(|_| pid == self.pid());
            let totals = as_user(user, || fs::read_to_string(format!("/proc/{pid}/smaps_rollup")))?;
            Ok(field(&totals, "Pss:")?.parse::<u64>()?)
        };
        self.process.family().into_iter().map(kib).sum()
    }
}

/// Its folder under `/proc`.
struct Process(PathBuf);

/// What the kernel shows only to a process's own user, or to one that may trace it.
struct View {
    program: File,
    environment_bytes: usize,
    root: FileId,
    namespaces: Vec<FileId>,
    /// Each with the widest access that it was opened for.
    open_files: BTreeMap<FileId, i32>,
}

impl Process {
    fn view(&self) -> Result<View> {
        let mut open_files = BTreeMap::new();
        for entry in fs::read_dir(self.0.join("fd"))?.flatten() {
            let details = fs::read_to_string(self.0.join("fdinfo").join(entry.file_name()));
            // The connection that asked for the description may just be closing.
            if let (Ok(file), Ok(details)) = (identify(&entry.path()), details) {
                let flags = i32::from_str_radix(field(&details, "flags:")?, 8)?;
                *open_files.entry(file).or_default() |= flags & O_ACCMODE;
            }
        }
        let namespaces = NAMESPACES.iter().map(|kind| identify(&self.0.join("ns").join(kind)));
        Ok(View {
            program: File::open(self.0.join("exe"))?,
            environment_bytes: fs::read(self.0.join("environ"))?.len(),
            root: identify(&self.0.join("root"))?,
            namespaces: namespaces.collect::<Result<_>>()?,
            open_files,
        })
    }

    fn seccomp_mode(&self) -> Result<u32> {
        // Nothing comes of a thread that has just ended.
        let mode = |thread: fs::DirEntry| {
            let statistics = fs::read_to_string(thread.path().join("stat")).ok()?;
            let flags: u64 =
                statistics.rsplit_once(')')?.1.split_whitespace().nth(6)?.parse().ok()?;
            let status = fs::read_to_string(thread.path().join("status")).ok()?;
            field(&status, "Seccomp:").ok().filter(|_| flags & PF_USER_WORKER == 0)?.parse().ok()
        };
        Ok(fs::read_dir(self.0.join("task"))?.flatten().filter_map(mode).min().unwrap_or(0))
    }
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

fn field<'a>(text: &'a str, label: &str) -> Result<&'a str> {
    let value = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    value.with_context(|| format!("the kernel does not show {label:?}"))
}
