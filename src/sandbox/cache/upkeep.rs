//! How much room the cache takes, and giving some of it back.

use super::{Cache, Kind};
use crate::util::files;
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use serde::Serialize;
use std::collections::HashSet;
use std::fs::{self, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What one kind takes on disk.
#[derive(Serialize)]
pub struct DiskUsage {
    pub kind: Kind,
    pub entries: usize,
    pub bytes: u64,
    /// What pruning would remove of that.
    pub prunable_bytes: u64,
}

/// Says whether an image or a kernel must stay.
pub type Keep<'a> = &'a dyn Fn(&Path) -> bool;

impl Cache {
    /// A file with several links counts once, and a hole not at all.
    pub fn disk_usage(&self, keep: Keep<'_>) -> Result<Vec<DiskUsage>> {
        let mut seen = HashSet::new();
        // Most of a VM's files are links to the others.
        let mut kinds = Kind::value_variants().to_vec();
        kinds.sort_by_key(|kind| *kind == Kind::Vms);
        let measure = |kind| {
            let mut usage = DiskUsage { kind, entries: 0, bytes: 0, prunable_bytes: 0 };
            for entry in self.everything_in(kind)? {
                let bytes = bytes_on_disk(&entry, &mut seen);
                usage.entries += 1;
                usage.bytes += bytes;
                usage.prunable_bytes += if is_prunable(kind, &entry, keep) { bytes } else { 0 };
            }
            Ok(usage)
        };
        kinds.into_iter().map(measure).collect()
    }

    /// Keeps every other process out until this one ends. A matrix would fail its runs without
    /// the files that pruning removes.
    pub fn take_for_pruning(&self) -> Result<()> {
        match self.in_use.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "another crackmebench is using {}, so nothing was removed; try again when it has ended",
                self.root.display()
            ),
            locked => locked.with_context(|| format!("taking a lock in {}", self.root.display())),
        }
    }

    /// Call [`Self::take_for_pruning`] first.
    pub fn prune(&self, keep: Keep<'_>) -> Result<()> {
        for &kind in Kind::value_variants() {
            for entry in self.everything_in(kind)? {
                if !is_prunable(kind, &entry, keep) {
                    continue;
                }
                if entry.is_dir() {
                    self.remove(&entry)
                } else {
                    drop(fs::remove_file(&entry))
                }
                anyhow::ensure!(
                    !entry.exists(),
                    "{}: cannot remove it; check its owner",
                    entry.display()
                );
            }
        }
        Ok(())
    }

    fn everything_in(&self, kind: Kind) -> Result<Vec<PathBuf>> {
        let folder = self.path_of(kind);
        if folder.is_dir() { files::list(&folder) } else { Ok(Vec::new()) }
    }
}

fn is_prunable(kind: Kind, entry: &Path, keep: Keep<'_>) -> bool {
    let is_debris = entry.extension().is_some_and(|end| end == "partial" || end == "removed");
    is_debris
        || kind.is_disposable()
        || (matches!(kind, Kind::Images | Kind::Kernels) && !keep(entry))
}

/// What another process removes meanwhile counts as nothing.
fn bytes_on_disk(path: &Path, seen: &mut HashSet<u64>) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else { return 0 };
    let inside = if metadata.is_dir() { files::list(path).unwrap_or_default() } else { Vec::new() };
    let own = if seen.insert(metadata.ino()) { metadata.blocks() * 512 } else { 0 };
    own + inside.iter().map(|path| bytes_on_disk(path, seen)).sum::<u64>()
}
