//! The kinds of thing in the cache. Each has a folder of its name.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Images,
    Kernels,
    ImageNames,
    Vmms,
    /// The public tasks' files, as they were fetched.
    Challenges,
    Vms,
    Snapshots,
    /// Each entry is a suite of one task.
    Tasks,
    Drives,
    Initramfs,
    SoundTasks,
    Digests,
    Probes,
    Scratch,
    Locks,
}

impl Kind {
    /// Whether what it holds is made again when it is needed, offline and to the same effect.
    pub fn is_disposable(self) -> bool {
        match self {
            Self::Images | Self::Kernels | Self::ImageNames | Self::Vmms | Self::Challenges => {
                false
            }
            // The next start needs a dead VM's folder to find its cgroup, and then removes both.
            Self::Vms => false,
            Self::Snapshots
            | Self::Tasks
            | Self::Drives
            | Self::Initramfs
            | Self::SoundTasks
            | Self::Digests
            | Self::Probes
            | Self::Scratch
            | Self::Locks => true,
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&crate::util::text::name_of(self))
    }
}
