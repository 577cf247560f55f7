//! `SHA256SUMS` in a results folder, which `sha256sum --check` can read too.
//!
//! A run's files are added when it ends. `runs.jsonl` comes last, once nothing more is written to it.

use super::lines::{self, Lines};
use super::{MANIFEST_FILE, MATRIX_FILE, RUNS_FILE, RUNS_FOLDER};
use crate::util::{digest, files, user_file};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

const HEADER: &str = "# crackmebench results, format 1";

/// A manifest that is being written.
pub struct Manifest {
    folder: PathBuf,
    lines: Lines,
}

impl Manifest {
    /// Writes it anew, with the digests that it has for the files of `runs`.
    pub(super) fn open(folder: &Path, matrix_sha256: &str, runs: &HashSet<&str>) -> Result<Self> {
        let (path, prefix) = (folder.join(MANIFEST_FILE), format!("  {RUNS_FOLDER}/"));
        let mut text = format!("{HEADER}\n{matrix_sha256}  {MATRIX_FILE}\n");
        if path.exists() {
            lines::read_lines(&path, |line| {
                let run = line.split_once(&prefix).and_then(|(_, name)| name.split('/').next());
                text.extend(run.is_some_and(|run| runs.contains(run)).then_some(line));
                Ok(())
            })?;
        }
        files::replace(&path, text)?;
        Ok(Self { folder: folder.to_owned(), lines: Lines::open(path)? })
    }

    pub(super) fn is_closed(folder: &Path) -> bool {
        let last = format!("  {RUNS_FILE}\n");
        lines::read_stored(&folder.join(MANIFEST_FILE))
            .is_ok_and(|all| all.ends_with(last.as_bytes()))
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
