//! A task on disk. The folder boundary is the privacy boundary: all of `SUITE/tasks/ID` becomes
//! `/task`, and none of `SUITE/oracles/ID` reaches the agent.

pub mod bundle;
mod elf;
mod metadata;
mod names;
pub mod oracle;
pub mod suite;

pub use elf::platform;
pub use metadata::{MAX_SECONDS, Metadata, SubmissionKind};
pub use names::{find, find_among, fits_any, select};

use crate::sandbox::{Contents, DriveFile};
use crate::util::error::{Blame, bad_input};
use crate::util::{digest, files, user_file};
use anyhow::{Context, Result};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const PUBLIC_FOLDER: &str = "tasks";
pub const PRIVATE_FOLDER: &str = "oracles";
pub const METADATA_FILE: &str = "metadata.yaml";
pub const README_FILE: &str = "README.md";
pub const SUMS_FILE: &str = "SHA256SUMS";
pub const MAX_PUBLIC_BYTES: usize = 128 << 20;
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
        elf::platform(&binary.bytes).blame(folder.join(&binary.path).display())?;
        binary.executable = true;
        let private_folder = suite.join(PRIVATE_FOLDER).join(id);
        let task = Self { metadata, public_files, private_folder };
        if task.file(SUMS_FILE).is_ok() {
            let path = folder.join(SUMS_FILE);
            task.verify_sums(&user_file::read_lines(&path)?).blame(path.display())?;
        }
        Ok(task)
    }

    /// Writes a task's public folder, with the digests that [`Self::load`] checks.
    pub fn write_public(suite: &Path, id: &str, mut contents: Vec<DriveFile>) -> Result<()> {
        let line = |file: &DriveFile| {
            format!("{}  {}\n", digest::of_bytes(&file.bytes), file.path.display())
        };
        contents.push(DriveFile::new(SUMS_FILE, String::from_iter(contents.iter().map(line))));
        DriveFile::write_tree(&suite.join(PUBLIC_FOLDER).join(id), &contents)
    }

    /// The description is there to be edited, so only the other files are held to their digests.
    fn verify_sums(&self, lines: &[String]) -> Result<()> {
        for line in lines {
            let (sha256, name) = line.split_once(' ').context("a line lacks its file's name")?;
            let name = name.trim_start_matches([' ', '*']).trim_start_matches("./");
            if ![METADATA_FILE, README_FILE, SUMS_FILE].contains(&name) {
                self.verify(name, sha256)?;
            }
        }
        Ok(())
    }

    pub fn verify(&self, name: &str, sha256: &str) -> Result<()> {
        digest::compare(&digest::of_bytes(self.file(name)?), &digest::parse(sha256)?)
            .with_context(|| format!("{name:?} has changed; restore it, or correct the digest"))
    }

    /// One of the public files.
    pub fn file(&self, name: &str) -> Result<&[u8]> {
        let file = self.public_files.iter().find(|file| file.path == Path::new(name));
        Ok(&file.with_context(|| format!("{name:?} is missing from the task's folder"))?.bytes)
    }

    pub fn id(&self) -> &str {
        &self.metadata.id
    }

    /// What a VM is given for an agent to work in.
    pub fn for_an_agent(&self) -> Contents<'_> {
        Contents { task: &self.public_files, submission_limit: self.metadata.max_submissions }
    }

    /// Where a guest finds the binary.
    pub fn binary_path(&self) -> String {
        format!("/task/{}", self.metadata.binary)
    }

    pub fn binary(&self) -> &[u8] {
        self.file(&self.metadata.binary).unwrap_or_default()
    }

    /// A digest of all that the agent is given.
    pub fn digest(&self) -> String {
        DriveFile::digest_of(&self.public_files)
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
