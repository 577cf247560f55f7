//! Finds the processes that a harness has started, from their parents.

use nix::unistd::Pid;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_secs(300);

pub struct LiveVm {
    pub supervisor: Pid,
    pub vmm: Pid,
    pub folder: PathBuf,
}

impl LiveVm {
    /// The oldest comes first.
    pub fn all_of(harness: &Child) -> Vec<Self> {
        Self::started_by(Pid::from_raw(harness.id() as i32))
    }

    /// Those of the harnesses that `parent` has started.
    pub fn all_under(parent: &Child) -> Vec<Self> {
        children(Pid::from_raw(parent.id() as i32)).into_iter().flat_map(Self::started_by).collect()
    }

    fn started_by(harness: Pid) -> Vec<Self> {
        let vm = |supervisor: Pid| {
            // The first child only holds the namespace open.
            let vmm = *children(supervisor).get(1)?;
            Some(Self {
                supervisor,
                vmm,
                folder: fs::read_link(format!("/proc/{supervisor}/cwd")).ok()?,
            })
        };
        children(harness).into_iter().filter_map(vm).collect()
    }

    /// Those that are not waiting in the pool, in the order in which they were given their tasks.
    pub fn at_work_for(harness: &Child) -> Vec<Self> {
        let mut vms = Self::all_of(harness);
        vms.retain(|vm| vm.got_its_task().is_some());
        vms.sort_by_cached_key(Self::got_its_task);
        vms
    }

    /// Their ids may have gone to other processes, but those would not work in its folder.
    pub fn is_alive(&self) -> bool {
        let folder = |pid| fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or_default();
        let name = self.folder.to_string_lossy();
        [self.supervisor, self.vmm]
            .into_iter()
            .any(|pid| folder(pid).to_string_lossy().starts_with(&*name))
    }

    pub fn got_its_task(&self) -> Option<SystemTime> {
        let drive = self.folder.join("task.img").metadata().ok()?;
        drive.modified().ok().filter(|_| drive.blocks() > 0)
    }
}

/// The fields of `stat` that follow the name.
fn statistics(pid: Pid) -> Option<Vec<String>> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(line.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

fn children(parent: Pid) -> Vec<Pid> {
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let fields = statistics(pid).filter(|fields| fields[1] == parent.to_string())?;
        Some((fields[19].parse::<u64>().ok()?, pid))
    };
    let mut by_age = Vec::from_iter(fs::read_dir("/proc").unwrap().flatten().filter_map(child));
    by_age.sort();
    by_age.into_iter().map(|(_, pid)| pid).collect()
}

/// Its resident KiB, descriptors and threads, until it ends.
pub fn load_of(harness: &Child) -> Option<[usize; 3]> {
    let count = |name| Some(fs::read_dir(format!("/proc/{}/{name}", harness.id())).ok()?.count());
    let fields =
        statistics(Pid::from_raw(harness.id() as i32)).filter(|fields| fields[0] != "Z")?;
    Some([fields[21].parse::<usize>().ok()? * 4, count("fd")?, count("task")?])
}

/// An orphan may wait long to be collected.
pub fn has_ended(pid: Pid) -> bool {
    statistics(pid).is_none_or(|fields| fields[0] == "Z")
}

/// For a change in another process that nothing announces.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(100));
    }
}
