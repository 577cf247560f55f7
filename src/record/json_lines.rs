//! A file of JSON values, one on each line, each on disk before the next is written.

use anyhow::{Context, Result};
use serde::Serialize;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

pub struct JsonLines {
    path: PathBuf,
    file: File,
}

impl JsonLines {
    /// Never overwrites.
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(&path);
        Ok(Self { file: file.with_context(|| format!("creating {}", path.display()))?, path })
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(value)? + "\n";
        let length = self.file.metadata()?.len();
        let written = self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data());
        // Half a line would spoil the next one too.
        written
            .inspect_err(|_| drop(self.file.set_len(length)))
            .with_context(|| format!("writing {}", self.path.display()))
    }
}
