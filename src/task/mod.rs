//! A task on disk. The folder boundary is the privacy boundary: all of `SUITE/tasks/ID` becomes
//! `/task`, and none of `SUITE/oracles/ID` reaches the agent.

mod metadata;
mod names;

pub use metadata::{MAX_SECONDS, Metadata, SubmissionKind};
pub use names::select;

use crate::error::{Blame, bad_input};
use crate::image::drive::{self, DriveFile};
use crate::{files, user_file};
use anyhow::Result;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const PUBLIC_FOLDER: &str = "tasks";
pub const PRIVATE_FOLDER: &str = "oracles";
pub const METADATA_FILE: &str = "metadata.yaml";
const MAX_PUBLIC_BYTES: usize = 128 << 20;
const MAX_PUBLIC_ENTRIES: usize = 1000;

/// A task whose public files have been read, so that later edits cannot change a run.
#[derive(Debug)]
pub struct Task {
    pub metadata: Metadata,
    pub public_files: Vec<DriveFile>,
    pub private_folder: PathBuf,
}

impl Task {
    pub fn load(suite: &Path, id: &str) -> Result<Self> {
        let folder = suite.join(PUBLIC_FOLDER).join(id);
        let mut public_files = read_public_files(&folder)?;
        let path = folder.join(METADATA_FILE);
        let metadata: Metadata = user_file::read_yaml(&path)?;
        metadata.check(id).blame(path.display())?;
        let Some(binary) =
            public_files.iter_mut().find(|file| file.path == Path::new(&metadata.binary))
        else {
            return Err(bad_input!(
                "{}: the binary {:?} is not in that folder",
                path.display(),
                metadata.binary
            ));
        };
        binary.executable = true;
        Ok(Self { metadata, public_files, private_folder: suite.join(PRIVATE_FOLDER).join(id) })
    }

    pub fn id(&self) -> &str {
        &self.metadata.id
    }

    /// Where a guest finds the binary.
    pub fn binary_path(&self) -> String {
        format!("/task/{}", self.metadata.binary)
    }

    pub fn binary(&self) -> &[u8] {
        let binary =
            self.public_files.iter().find(|file| file.path == Path::new(&self.metadata.binary));
        binary.map_or(&[], |file| &file.bytes)
    }

    /// A digest of all that the agent is given.
    pub fn digest(&self) -> String {
        drive::digest_of(&self.public_files)
    }
}

fn read_public_files(root: &Path) -> Result<Vec<DriveFile>> {
    let (mut found, mut pending) = (Vec::new(), files::list(root).blame("the task")?);
    let (mut entries, mut total_bytes) = (0, 0);
    while let Some(path) = pending.pop() {
        let metadata = path.symlink_metadata().blame(path.display())?;
        if metadata.is_dir() {
            pending.extend(files::list(&path).blame("the task")?);
        } else if metadata.is_file() {
            let bytes = user_file::read_bytes(&path, MAX_PUBLIC_BYTES)?;
            total_bytes += bytes.len();
            let executable = metadata.permissions().mode() & 0o100 != 0;
            found.push(DriveFile { path: path.strip_prefix(root)?.to_owned(), executable, bytes });
        } else {
            return Err(bad_input!(
                "{}: a task may hold only regular files and folders; put a copy here",
                path.display()
            ));
        }
        entries += 1;
        if entries > MAX_PUBLIC_ENTRIES || total_bytes > MAX_PUBLIC_BYTES {
            let limit = format!("{MAX_PUBLIC_ENTRIES} files and {} MiB", MAX_PUBLIC_BYTES >> 20);
            return Err(bad_input!("{}: a task may hold at most {limit}", root.display()));
        }
    }
    found.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(found)
}
