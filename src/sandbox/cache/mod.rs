//! Where built things live: `CRACKMEBENCH_HOME`, else the XDG cache folder.
//!
//! An entry is a folder named after the digest of what it was made from. It appears whole or not
//! at all, and only one process builds it.

mod kind;
mod upkeep;

pub use kind::Kind;
pub use upkeep::DiskUsage;

use crate::util::error::bad_input;
use crate::util::{digest, files, progress};
use anyhow::{Context, Result};
use nix::unistd::geteuid;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// The version of the layout and of every entry in it.
const LAYOUT: &str = "v1";
/// Who seems to own the real root's folders, from inside a user namespace.
const UNMAPPED_USER: u32 = 65534;

/// The cache folder.
#[derive(Debug, Clone)]
pub struct Cache {
    root: PathBuf,
    /// Every process that uses the cache holds a shared lock on this.
    in_use: Arc<File>,
}

impl Cache {
    pub fn from_environment() -> Result<Self> {
        let variable =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = variable("CRACKMEBENCH_HOME")
            .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("crackmebench")))
            .or_else(|| Some(variable("HOME")?.join(".cache/crackmebench")))
            .ok_or_else(|| {
                bad_input!("HOME is not set; set CRACKMEBENCH_HOME to a folder for the cache")
            })?;
        Self::at(&root)
    }

    pub fn at(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root)?;
        // First so that root creates nothing in a user's home, and again in case it was raced.
        refuse_if_open_to_others(&root)?;
        let unusable = "the cache is unusable; set CRACKMEBENCH_HOME to a writable folder";
        files::create_private_folder(&root.join(LAYOUT)).context(unusable)?;
        refuse_if_open_to_others(&root)?;
        let path = root.join(LAYOUT).join("in-use");
        let in_use = File::options().read(true).append(true).create(true).mode(0o600).open(&path);
        let in_use = in_use.and_then(|file| file.lock_shared().map(|()| Arc::new(file)));
        Ok(Self {
            root,
            in_use: in_use.with_context(|| format!("{unusable}: {}", path.display()))?,
        })
    }

    fn path_of(&self, kind: Kind) -> PathBuf {
        self.root.join(LAYOUT).join(kind.to_string())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder for one kind of thing. It is private, since generated tasks hold answers.
    pub fn folder(&self, kind: Kind) -> Result<PathBuf> {
        let folder = self.path_of(kind);
        files::create_private_folder(&folder)?;
        Ok(folder)
    }

    /// The entry, if it has been built.
    pub fn find(&self, kind: Kind, key: &str) -> Option<PathBuf> {
        Some(self.path_of(kind).join(key)).filter(|entry| entry.is_dir())
    }

    /// The entry, which `build` makes in an empty folder if need be.
    pub async fn entry(
        &self,
        kind: Kind,
        key: &str,
        build: impl AsyncFnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(entry) = self.find(kind, key) {
            return Ok(entry);
        }
        let _lock = self.lock(kind, key).await?;
        let folder = self.folder(kind)?;
        let entry = folder.join(key);
        if !entry.is_dir() {
            let name = format!("{key}.partial");
            // Left by a process that was killed; the lock says that nobody is using it.
            let _ = fs::remove_dir_all(folder.join(&name));
            let partial =
                tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(&folder)?;
            build(partial.path()).await?;
            let built = partial.path().to_owned();
            tokio::task::spawn_blocking(move || files::sync(&built)).await??;
            fs::rename(partial.path(), &entry)
                .with_context(|| format!("creating {}", entry.display()))?;
            // The name is free for the next builder, so it must not be cleaned up.
            let _ = partial.keep();
        }
        Ok(entry)
    }

    /// Those that are whole.
    pub fn entries(&self, kind: Kind) -> Result<Vec<PathBuf>> {
        let mut entries = files::list(&self.folder(kind)?)?;
        entries.retain(|entry| entry.extension().is_none());
        Ok(entries)
    }

    /// It goes at once, and may be gone already.
    pub fn remove(&self, entry: &Path) {
        if let Ok(bin) = tempfile::Builder::new()
            .suffix(".removed")
            .prefix("entry-")
            .tempdir_in(entry.with_file_name(""))
        {
            let _ = fs::rename(entry, bin.path());
        }
    }

    /// Removes what killed processes were building or removing.
    pub fn sweep(&self, kind: Kind) -> Result<()> {
        for path in files::list(&self.folder(kind)?)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(key) = name.strip_suffix(".partial") {
                let lock = self.lock_file(kind, key)?;
                if lock.try_lock().is_ok() {
                    let _ = fs::remove_dir_all(&path);
                }
            } else if name.ends_with(".removed") {
                let _ = fs::remove_dir_all(&path);
            }
        }
        Ok(())
    }

    /// A file's SHA-256, which is worked out anew only when the file has been replaced or written to.
    pub async fn digest_of(&self, path: &Path) -> Result<String> {
        let file = path.metadata().with_context(|| format!("reading {}", path.display()))?;
        let key = format!("{}-{}-{}-{}", file.ino(), file.size(), file.mtime(), file.mtime_nsec());
        let store =
            async |folder: &Path| files::write(&folder.join("sha256"), digest::of_file(path)?);
        let entry = self.entry(Kind::Digests, &key, store).await?;
        Ok(String::from_utf8(files::read(&entry.join("sha256"))?)?)
    }

    fn lock_file(&self, kind: Kind, key: &str) -> Result<File> {
        let path = self.folder(Kind::Locks)?.join(format!("{kind}-{key}"));
        File::create(&path).with_context(|| format!("creating {}", path.display()))
    }

    /// Polls, since a blocking wait could not be interrupted.
    async fn lock(&self, kind: Kind, key: &str) -> Result<File> {
        let file = self.lock_file(kind, key)?;
        for tries in 0u64.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).context(format!("taking a lock in {}", self.root.display()));
                }
            }
            if tries == 40 {
                progress::note(format!(
                    "Waiting for another process that is building in the cache's {kind}"
                ));
            }
        }
        Ok(file)
    }
}

/// The cache holds programs that run on the host, so whoever can write to root's could become root.
fn refuse_if_open_to_others(root: &Path) -> Result<()> {
    if !geteuid().is_root() {
        return Ok(());
    }
    let layout = root.join(LAYOUT);
    let kinds = files::list(&layout).unwrap_or_default();
    let inside = [root.to_owned(), layout].into_iter().chain(kinds).filter(|path| path.exists());
    let nearest = root.ancestors().find_map(|path| path.canonicalize().ok()).unwrap_or_default();
    let above = nearest.ancestors().map(Path::to_owned);
    for (path, is_above) in inside.map(|path| (path, false)).chain(above.map(|path| (path, true))) {
        let metadata = path.metadata().with_context(|| format!("reading {}", path.display()))?;
        let (owner, mode) = (metadata.uid(), metadata.mode());
        let others_can_write = mode & 0o002 != 0 || (mode & 0o020 != 0 && metadata.gid() != 0);
        // In a sticky folder, such as /tmp, they cannot replace what belongs to root.
        let is_open = others_can_write && !(is_above && mode & 0o1000 != 0);
        if is_open || !(owner == 0 || (is_above && owner == UNMAPPED_USER)) {
            return Err(bad_input!(
                "{} can be written by users other than root, so root will not use the cache {}; \
                     set CRACKMEBENCH_HOME to a folder of root's own",
                path.display(),
                root.display()
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[tokio::test]
    async fn two_builders_build_once() {
        let home = tempfile::tempdir().unwrap();
        let (cache, builds) = (Cache::at(home.path()).unwrap(), Cell::new(0));
        let build = async |folder: &Path| {
            builds.set(builds.get() + 1);
            tokio::task::yield_now().await;
            files::write(&folder.join("file"), "whole")
        };
        let (first, second) = tokio::join!(
            cache.entry(Kind::Drives, "key", build),
            cache.entry(Kind::Drives, "key", build)
        );
        assert_eq!(first.unwrap(), *second.as_ref().unwrap());
        assert_eq!(files::read(&second.unwrap().join("file")).unwrap(), b"whole");
        assert_eq!(builds.get(), 1);
    }

    #[tokio::test]
    async fn a_sweep_spares_entries_and_live_builds() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::at(home.path()).unwrap();
        let things = cache.folder(Kind::Drives).unwrap();
        for name in ["whole", "killed.partial", "entry-1.removed"] {
            fs::create_dir(things.join(name)).unwrap();
        }
        cache
            .entry(Kind::Drives, "live", async |_: &Path| cache.sweep(Kind::Drives))
            .await
            .unwrap();
        assert_eq!(files::list(&things).unwrap(), ["live", "whole"].map(|name| things.join(name)));
    }

    #[tokio::test]
    async fn a_failed_build_leaves_nothing() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::at(home.path()).unwrap();
        let build = async |folder: &Path| {
            files::write(&folder.join("file"), "half")?;
            anyhow::bail!("no luck")
        };
        assert!(cache.entry(Kind::Drives, "key", build).await.is_err());
        assert!(files::is_missing_or_empty(&cache.folder(Kind::Drives).unwrap()));
    }
}
