//! A results folder. It is private, since `matrix.json` holds the seeds.

use super::json_lines::JsonLines;
use super::{RunRecord, RunSetup, Trace};
use crate::error::{Blame, bad_input};
use crate::files;
use anyhow::Result;
use serde::Serialize;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const MATRIX_FILE: &str = "matrix.json";
const RUNS_FILE: &str = "runs.jsonl";
const RUNS_FOLDER: &str = "runs";

/// A results folder that is being written.
pub struct ResultsFolder {
    path: PathBuf,
    runs: JsonLines,
}

impl ResultsFolder {
    /// Refuses a folder in which results would be overwritten.
    pub fn check_unused(path: &Path) -> Result<()> {
        if path.exists() && !path.is_dir() {
            return Err(bad_input!(
                "{}: not a folder; choose another --results-dir",
                path.display()
            ));
        }
        if [MATRIX_FILE, RUNS_FILE, RUNS_FOLDER].iter().any(|name| path.join(name).exists()) {
            return Err(bad_input!(
                "{}: already holds results; choose another --results-dir",
                path.display()
            ));
        }
        Ok(())
    }

    pub fn create(path: &Path, matrix: &impl Serialize) -> Result<Self> {
        Self::check_unused(path)?;
        files::create_private_folder(path).blame("--results-dir")?;
        // Of two harnesses that get this far, only one can create the file.
        let runs = JsonLines::create(path.join(RUNS_FILE)).blame("--results-dir")?;
        // The folder may have been there already, and open to others.
        let matrix_file = path.join(MATRIX_FILE);
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o600))
            .tempfile_in(path)?;
        writeln!(file, "{}", serde_json::to_string_pretty(matrix)?)?;
        file.persist(&matrix_file)?;
        files::sync(&matrix_file)?;
        Ok(Self { path: path.to_owned(), runs })
    }

    pub fn begin_run(&self, setup: RunSetup) -> Result<Trace> {
        Trace::create(self.path.join(RUNS_FOLDER).join(&setup.identity.run_id), setup)
    }

    pub fn append(&mut self, record: &RunRecord) -> Result<()> {
        self.runs.append(record)
    }
}
