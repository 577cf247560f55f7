//! A folder that is filled out of sight, and appears only once it is whole.

use super::{PARTIAL_PREFIX, is_missing_or_empty, list};
use anyhow::{Context, Result, ensure};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Only this user can read what it holds. If it is dropped unfinished, nothing is left.
pub struct NewFolder {
    target: PathBuf,
    partial: TempDir,
}

impl NewFolder {
    pub fn at(target: &Path) -> Result<Self> {
        ensure!(
            is_missing_or_empty(target),
            "{}: not an empty folder; choose another",
            target.display()
        );
        let start = || {
            let target = std::path::absolute(target)?;
            let home = target.parent().filter(|_| !target.exists()).unwrap_or(&target);
            fs::create_dir_all(home)?;
            let partial = tempfile::Builder::new()
                .prefix(PARTIAL_PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(home)?;
            std::io::Result::Ok(Self { target, partial })
        };
        start().with_context(|| format!("creating {}", target.display()))
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        self.partial.path()
    }

    /// An empty folder that was there is not replaced, since it may be a mount point or a shell's
    /// current folder. It gets the entries one by one, in the order of their names.
    pub fn finish(self) -> Result<()> {
        let show = || -> Result<()> {
            if !self.path().starts_with(&self.target) {
                return Ok(fs::rename(self.path(), &self.target)?);
            }
            for entry in list(self.path())? {
                let own_rights = entry.metadata()?.permissions().mode() & 0o700;
                fs::set_permissions(&entry, Permissions::from_mode(own_rights))?;
                fs::rename(&entry, self.target.join(entry.strip_prefix(self.path())?))?;
            }
            Ok(())
        };
        show().with_context(|| format!("writing {}", self.target.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    fn fill(target: &Path) -> NewFolder {
        let folder = NewFolder::at(target).unwrap();
        crate::util::files::write(&folder.path().join("seed"), "secret").unwrap();
        folder
    }

    #[test]
    fn nothing_shows_until_it_is_finished() {
        let parent = tempfile::tempdir().unwrap();
        let target = parent.path().join("new");
        drop(fill(&target));
        assert_eq!(list(parent.path()).unwrap(), [] as [PathBuf; 0]);
        fill(&target).finish().unwrap();
        assert_eq!(list(&target).unwrap(), [target.join("seed")]);
        assert_eq!(target.metadata().unwrap().mode() & 0o777, 0o700);
        assert!(NewFolder::at(&target).is_err());
    }

    #[test]
    fn a_folder_that_anyone_can_enter_stays_and_shows_them_nothing_even_after_a_kill() {
        let target = tempfile::tempdir().unwrap();
        let inode = target.path().metadata().unwrap().ino();
        std::mem::forget(fill(target.path()));
        fill(target.path()).finish().unwrap();
        assert_eq!(target.path().metadata().unwrap().ino(), inode);
        assert_eq!(target.path().join("seed").metadata().unwrap().mode() & 0o777, 0o600);
    }
}
