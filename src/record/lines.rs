//! Files of lines, each on disk before the next is written.

use crate::user_file;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const MAX_STORED_BYTES: usize = 1 << 30;

pub struct Lines {
    path: PathBuf,
    file: File,
}

impl Lines {
    /// Never overwrites.
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(&path);
        Ok(Self { file: file.with_context(|| format!("creating {}", path.display()))?, path })
    }

    pub fn append_json(&mut self, value: &impl Serialize) -> Result<()> {
        self.append_text(&(serde_json::to_string(value)? + "\n"))
    }

    pub fn append_text(&mut self, lines: &str) -> Result<()> {
        let length = self.file.metadata()?.len();
        let written = self.file.write_all(lines.as_bytes()).and_then(|()| self.file.sync_data());
        // Half a line would spoil the next one too.
        written
            .inspect_err(|_| drop(self.file.set_len(length)))
            .with_context(|| format!("writing {}", self.path.display()))
    }
}

/// Reads a file of a results folder, which may come from a stranger and hold links or FIFOs.
pub fn read_stored(path: &Path) -> Result<Vec<u8>> {
    let kind = path.symlink_metadata().with_context(|| path.display().to_string())?;
    ensure!(kind.is_file(), "{}: not a regular file", path.display());
    user_file::read_bytes(path, MAX_STORED_BYTES)
}
