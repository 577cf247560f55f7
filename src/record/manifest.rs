//! `SHA256SUMS` in a results folder, which `sha256sum --check` can read too.
//!
//! A run's files are added when it ends. `runs.jsonl` comes last, once nothing more is written to it.

use super::lines::{self, Lines};
use crate::{digest, user_file};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const MANIFEST_FILE: &str = "SHA256SUMS";
const HEADER: &str = "# crackmebench results, format 1";

/// A manifest that is being written.
pub struct Manifest {
    folder: PathBuf,
    lines: Lines,
}

impl Manifest {
    pub fn create(folder: &Path) -> Result<Self> {
        let mut lines = Lines::create(folder.join(MANIFEST_FILE))?;
        lines.append_text(&format!("{HEADER}\n"))?;
        Ok(Self { folder: folder.to_owned(), lines })
    }

    pub fn add(&mut self, files: &[PathBuf]) -> Result<()> {
        let mut text = String::new();
        for file in files {
            let name = file.strip_prefix(&self.folder)?.display();
            text += &format!("{}  {name}\n", digest::of_file(file)?);
        }
        self.lines.append_text(&text)
    }

    /// The digest of each file, by its path within `folder`.
    pub fn read(folder: &Path) -> Result<BTreeMap<PathBuf, String>> {
        let text = String::from_utf8(lines::read_stored(&folder.join(MANIFEST_FILE))?)?;
        let entry = |line: &str| {
            let (sha256, name) = line.split_once("  ").context("it names no file")?;
            ensure!(user_file::stays_inside(Path::new(name)), "{name:?} is outside the folder");
            Ok((PathBuf::from(name), digest::parse(sha256)?))
        };
        let entries = text.lines().zip(1..).filter(|(line, _)| !line.starts_with('#'));
        entries
            .map(|(line, number)| entry(line).with_context(|| format!("line {number}")))
            .collect()
    }
}
