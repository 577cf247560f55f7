//! The host's cgroups, of version 2.

use crate::protocol::isolation::CGROUP_LIMITS;
use anyhow::{Context, Result, ensure};
use nix::unistd::{AccessFlags, access};
use procfs::process::Process;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

const MOUNT: &str = "/sys/fs/cgroup";
const PARENT: &str = "crackmebench";
const REMOVAL_TRIES: u32 = 500;
const REMOVAL_INTERVAL: Duration = Duration::from_millis(10);

/// A group's path from the top of the hierarchy. The group need not exist.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cgroup(PathBuf);

impl Cgroup {
    /// The group that holds a process.
    pub fn of(pid: i32) -> Result<Self> {
        let is_mounted = Path::new(MOUNT).join("cgroup.controllers").exists();
        let groups = Process::new(pid)?.cgroups()?;
        let unified = groups.into_iter().find(|group| is_mounted && group.hierarchy == 0);
        let advice =
            "this host does not use cgroup v2; boot it with systemd.unified_cgroup_hierarchy=1";
        Ok(Self(unified.context(advice)?.pathname.trim_start_matches('/').into()))
    }

    pub fn of_this_process() -> Result<Self> {
        Self::of(nix::unistd::getpid().as_raw())
    }

    /// Makes the parent of all VMs' groups, under the highest group that this user controls.
    pub fn create_parent() -> Result<Self> {
        let own = Self::of_this_process()?;
        let may_write =
            |group: &Self| access(&group.file("cgroup.procs"), AccessFlags::W_OK).is_ok();
        let controlled = own.0.ancestors().map(|path| Self(path.to_owned())).filter(may_write);
        let top = controlled.last().context(
            "this user controls no cgroup; start the harness with `systemd-run --user --scope`",
        )?;
        // This comes first since it is refused in a group that holds processes, which the other
        // controllers would turn into one of another type, for good.
        top.enable("memory")
            .context("no memory controller is free; use a host, not a container")?;
        let parent = top.child(PARENT);
        fs::create_dir_all(parent.folder()).context("creating a cgroup")?;
        parent.enable("memory")?;
        // Users are often not given these.
        for controller in ["cpu", "pids"] {
            let _ = top.enable(controller).and_then(|()| parent.enable(controller));
        }
        Ok(parent)
    }

    fn enable(&self, controller: &str) -> Result<()> {
        self.set("cgroup.subtree_control", &format!("+{controller}"))
    }

    /// Fails unless the groups under this one can have every limit.
    pub fn check_controllers(&self) -> Result<()> {
        CGROUP_LIMITS.into_iter().try_for_each(|limit| {
            ensure!(
                self.file(limit).exists(),
                "this host's cgroups have no {limit}; enable its controller"
            );
            Ok(())
        })
    }

    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        Self(self.0.join(name))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Leaves out the limits that the host has no controller for.
    pub fn create(&self, limits: &[(&str, String)]) -> Result<()> {
        fs::create_dir(self.folder()).context("creating a cgroup")?;
        let mut available = limits.iter().filter(|(name, _)| self.file(name).exists());
        available.try_for_each(|(name, value)| self.set(name, value))
    }

    /// Moves the calling process here.
    pub fn join(&self) -> Result<()> {
        self.set("cgroup.procs", "0")
    }

    /// Those that are set on this very group.
    pub fn limits(&self) -> BTreeMap<String, String> {
        let limit = |name: &str| {
            let value = fs::read_to_string(self.file(name)).ok()?;
            (!value.starts_with("max")).then(|| (name.to_owned(), value.trim().to_owned()))
        };
        CGROUP_LIMITS.into_iter().filter_map(limit).collect()
    }

    /// The lowest of its own and those of the groups above it.
    pub fn memory_limit_mib(&self) -> Option<u64> {
        let limit =
            |path: &Path| Self(path.to_owned()).limits().get("memory.max")?.parse::<u64>().ok();
        self.0.ancestors().filter_map(limit).min().map(|bytes| bytes >> 20)
    }

    /// Whether it has run out of memory at its own limit, as opposed to the host's.
    pub fn has_run_out_of_memory(&self) -> bool {
        let events = fs::read_to_string(self.file("memory.events")).unwrap_or_default();
        events.lines().any(|line| line.starts_with("oom ") && line != "oom 0")
    }

    /// Kills what is in it, and waits up to five seconds for that to be gone.
    pub fn remove(&self) {
        for _ in 0..REMOVAL_TRIES {
            match fs::remove_dir(self.folder()) {
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                    let _ = self.set("cgroup.kill", "1");
                    std::thread::sleep(REMOVAL_INTERVAL);
                }
                _ => return,
            }
        }
    }

    fn set(&self, name: &str, value: &str) -> Result<()> {
        let file = self.file(name);
        fs::write(&file, value).with_context(|| format!("writing {}", file.display()))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    fn folder(&self) -> PathBuf {
        Path::new(MOUNT).join(&self.0)
    }
}
