//! A results folder. It is private, since `matrix.json` holds the seeds.

use super::lines::Lines;
use super::{MANIFEST_FILE, Manifest, RunRecord, RunSetup, Trace};
use crate::error::{Blame, bad_input};
use crate::files;
use anyhow::Result;
use serde::Serialize;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub const MATRIX_FILE: &str = "matrix.json";
pub const RUNS_FILE: &str = "runs.jsonl";
pub const RUNS_FOLDER: &str = "runs";

/// A results folder that is being written.
pub struct ResultsFolder {
    path: PathBuf,
    runs: Lines,
    manifest: Manifest,
}

impl ResultsFolder {
    /// Refuses a folder in which results would be overwritten.
    pub fn check_unused(path: &Path) -> Result<()> {
        if path.exists() && !path.is_dir() {
            return Err(bad_input!("{}: not a folder; choose another path", path.display()));
        }
        if [MATRIX_FILE, RUNS_FILE, RUNS_FOLDER, MANIFEST_FILE]
            .iter()
            .any(|name| path.join(name).exists())
        {
            return Err(bad_input!(
                "{}: already holds results; choose another folder",
                path.display()
            ));
        }
        Ok(())
    }

    pub fn create(path: &Path, matrix: &impl Serialize) -> Result<Self> {
        Self::check_unused(path)?;
        files::create_private_folder(path).blame("the results folder")?;
        // Of two harnesses that get this far, only one can create the file.
        let runs = Lines::create(path.join(RUNS_FILE)).blame("the results folder")?;
        // The folder may have been there already, and open to others.
        let matrix_file = path.join(MATRIX_FILE);
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o600))
            .tempfile_in(path)?;
        writeln!(file, "{}", serde_json::to_string_pretty(matrix)?)?;
        file.persist(&matrix_file)?;
        files::sync(&matrix_file)?;
        let mut manifest = Manifest::create(path)?;
        manifest.add(&[matrix_file])?;
        Ok(Self { path: path.to_owned(), runs, manifest })
    }

    pub fn run_folder(&self, run_id: &str) -> PathBuf {
        self.path.join(RUNS_FOLDER).join(run_id)
    }

    pub fn begin_run(&self, setup: RunSetup) -> Result<Trace> {
        Trace::create(self.run_folder(&setup.identity.run_id), setup)
    }

    /// Adds a run whose files are complete.
    pub fn append(&mut self, record: &RunRecord) -> Result<()> {
        self.manifest.add(&files::list(&self.run_folder(&record.setup.identity.run_id))?)?;
        self.runs.append_json(record)
    }

    /// Says in the manifest that no run follows.
    pub fn close(mut self) -> Result<()> {
        self.manifest.add(&[self.path.join(RUNS_FILE)])
    }
}
